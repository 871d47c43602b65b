"""Fetches pretrained files once, and works offline afterwards."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from capl.core.errors import SetupError, require_extra

_SETTINGS = ("*.json", "*.txt")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in the order of preference

_REVISIONS = {  # those that the shipped models were fitted and measured with
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


def fetch(repository: str, filename: str, revision: str | None = None) -> Path:
    from huggingface_hub import constants

    # The client takes a fifth of a second to import, and its cache's layout is documented.
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    if revision and (cached := snapshots / revision / filename).is_file():
        return cached
    from huggingface_hub import hf_hub_download

    with suppress(OSError):
        return Path(hf_hub_download(repository, filename, revision=revision, local_files_only=True))
    return _downloaded(hf_hub_download, repository, filename=filename, revision=revision)


@contextmanager
def fetched(repository: str, filename: str, revision: str | None = None) -> Iterator[Path]:
    """The file, for a block that does nothing but open it."""
    path = fetch(repository, filename, revision)
    try:
        yield path
    except MemoryError:
        raise
    except Exception as error:  # each format's library raises its own kinds
        folder = next(parent for parent in path.parents if parent.name == "snapshots").parent
        message = f"the download of {repository} is damaged; delete the folder {folder}, and capl fetches it again"
        raise SetupError(message) from error


def snapshot(repository: str) -> Path:
    """The repository's configuration and weights. Pickled weights are fetched only if it has no others."""
    from huggingface_hub import snapshot_download

    revision = _REVISIONS.get(repository)
    for pattern in _WEIGHTS:
        with suppress(OSError, ValueError):
            patterns = [*_SETTINGS, pattern]
            cached = Path(
                snapshot_download(repository, revision=revision, allow_patterns=patterns, local_files_only=True)
            )
            if (cached / "vocab.json").exists() and any(cached.glob(pattern)):
                return cached
    require_extra("transformers", "free", f"the model {repository}")  # before a long download
    for pattern in _WEIGHTS:
        folder = _downloaded(snapshot_download, repository, revision=revision, allow_patterns=[*_SETTINGS, pattern])
        if any(folder.glob(pattern)):
            break
    return folder


def weight_files(checkpoint: Path) -> list[Path]:
    """Those that transformers will load."""
    return next((files for pattern in _WEIGHTS if (files := sorted(checkpoint.glob(pattern)))), [])


def _downloaded(get: Callable[..., Any], repository: str, **options: Any) -> Path:
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(get(repository, **options))
    except Exception as error:  # the client raises many kinds, from several HTTP libraries
        raise SetupError(
            f"cannot download the model {repository} from huggingface.co. Check its name, connect to the internet "
            "(and unset HF_HUB_OFFLINE) for the first run, or set HF_HOME to a copy of a cache that has it"
        ) from error
