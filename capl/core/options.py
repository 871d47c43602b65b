"""The choices that decide a result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_L1 = "ja"
DEFAULT_ACCENT = "us"
DEFAULT_TRANSCRIBER = "openai/whisper-small"

_ACCENT_TAGS = {"en-us": "us", "en-gb": "gb"}


def accent_code(name: str) -> str:
    """Our code for an accent that may be given by its language tag, such as en-GB."""
    return _ACCENT_TAGS.get(name.lower().replace("_", "-"), name)


@dataclass(frozen=True)
class Options:
    l1: str = DEFAULT_L1
    plugins: tuple[Path, ...] = ()
    model: str | None = None
    device: str = "auto"
    levels: Path | None = None
    words_model: Path | None = None
    lexicon: Path | None = None
    encoding: str = "utf-8"
    accent: str = DEFAULT_ACCENT  # the native speech that counts as right
    free: bool = False  # recordings are free speech, and a text is their mended transcript
    transcriber: str = DEFAULT_TRANSCRIBER

    def __post_init__(self) -> None:
        object.__setattr__(self, "accent", accent_code(self.accent))

    @property
    def files(self) -> list[Path]:
        return [path for path in (*self.plugins, self.levels, self.words_model, self.lexicon) if path]

    def described(self) -> dict[str, Any]:
        """For a result. A file has only its name, since results are shared and a path can name its owner."""
        files = {"levels": self.levels, "words_model": self.words_model, "lexicon": self.lexicon}
        return {
            "l1": self.l1,
            "accent": self.accent,
            "model": self.model and public_name(self.model),
            "plugins": [path.name for path in self.plugins],
            **{option: path and path.name for option, path in files.items()},
        }


def public_name(model: str) -> str:
    """A name on a hub, or a folder's name without its path."""
    return Path(model).resolve().name if Path(model).exists() else model
