"""The stages from data to a model folder, and the parts of them that a user runs on their own data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from capl.analysis.stress import STRESS_FILE
from capl.core.errors import CaplError
from capl.core.files import write_atomically
from capl.lab.train import drill_words, evidence, free_speech
from capl.lab.train.decisions import stage as decisions
from capl.lab.train.delivery import stage as delivery
from capl.lab.train.encoder import fit as recognizer
from capl.lab.train.encoder import natives, teacher
from capl.lab.train.graph import Stage, run_stages
from capl.lab.train.judge import fit as judge
from capl.lab.train.levels import stage as levels
from capl.lab.train.scores import fit as scores
from capl.lab.train.speech import synthetic, voices
from capl.lab.train.words import listeners
from capl.lab.train.words import stage as words
from capl.lab.train.work import Work
from capl.models.folder import DEFAULT_FOLDER, ModelFolder
from capl.models.storage import restamp

SPEECH = (voices.STAGE, synthetic.STAGE, delivery.DRILLS)
TEACHING = (teacher.STAGE, natives.STAGE)
SCORING = (evidence.STAGE, decisions.STAGE, scores.STAGE)
DELIVERY = (delivery.STAGE,)
GRADING = (levels.STAGE, listeners.STAGE, words.STAGE)


def all_stages(trains_recognizer: bool = True, epochs: int | None = None) -> tuple[Stage, ...]:
    return (
        *SPEECH,
        *((*TEACHING, recognizer.stage(epochs), judge.STAGE) if trains_recognizer else ()),
        *SCORING,
        *DELIVERY,
        *GRADING,
        free_speech.STAGE,
        drill_words.STAGE,
    )


def install(work: Work, tree: Path = DEFAULT_FOLDER.parents[2]) -> None:
    """Makes the finished models the shipped ones. Nothing else in the recipe writes outside the work folder."""
    if not (tree / "plugins").is_dir():
        raise CaplError(f"--install needs a clone of capl's repository. Elsewhere, give --model {work.model}")
    shipped = tree / DEFAULT_FOLDER.relative_to(DEFAULT_FOLDER.parents[2])
    copy_files(work.model, shipped)
    copy_files(work.plugins, tree / "plugins")
    for file in shipped.iterdir():
        if file.suffix != ".md" and not (work.model / file.name).exists():
            file.unlink()


def copy_files(source: Path, target: Path) -> None:
    for file in sorted(source.rglob("[!.]*.*")):
        write_atomically(target / file.relative_to(source), file.read_bytes())


@contextmanager
def _in_scratch(work: Work) -> Iterator[Work]:
    with TemporaryDirectory() as scratch:
        yield replace(work, folder=Path(scratch), cache_folder=work.cache_folder or Path(scratch, "cache"))


def train_recognizer(work: Work, epochs: int) -> None:
    """Into `work.folder`. With a cache folder, the stages run there and can be resumed."""
    with _in_scratch(work) as scratch:
        own = replace(scratch, folder=scratch.cache / "recognizer")
        run_stages((*TEACHING, recognizer.stage(epochs), judge.STAGE), own)
        copy_files(own.model, work.folder)


def refit(stages: Sequence[Stage], work: Work, kept: Sequence[str] = ()) -> None:
    """Fills `work.folder` with the chosen model's recognizer, its `kept` files and these stages' outputs."""
    start = ModelFolder.find(work.options.model)
    with _in_scratch(work) as scratch:
        start.copy_recognizer(scratch.model)
        for file in filter(None, map(start.file, kept)):
            write_atomically(scratch.model / file.name, file.read_bytes())
        run_stages(stages, scratch)
        # Too few words of known stress fit no model. The starting one reads only the recognizer, so it still holds.
        if not (scratch.model / STRESS_FILE).exists() and (stress := start.file(STRESS_FILE)):
            write_atomically(scratch.model / STRESS_FILE, stress.read_bytes())
            restamp(scratch.model)
        copy_files(scratch.model, work.folder)
