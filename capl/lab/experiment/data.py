"""The corpora that capl is fitted and measured on, and which speakers, rooms and noises serve what.

docs/data.md describes each corpus, as its makers publish it and as prepared tables.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from capl.audio.augment import Surroundings
from capl.core.errors import CaplError
from capl.core.files import digest, file_digest
from capl.corpus.accent_archive import read_archive
from capl.corpus.l2arctic import read_l2_arctic
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording, load_some
from capl.corpus.sounds import load_sound, sound_files
from capl.corpus.speechocean import Rated, read_rated
from capl.corpus.transcribed import Transcribed, read_transcribed
from capl.lab.experiment.japanese_words import JapaneseWord, read_japanese_words
from capl.lab.experiment.volunteers import Use, read_commands, read_common_voice, use_of
from capl.text.dictionary import Dictionary

Split = Literal["train", "test"]


class Source(NamedTuple):
    where: str
    unpacks_as: str = ""  # the folder that its makers' download gives, which serves as well as our name for it


SOURCES = {
    "speechocean762": Source("https://www.openslr.org/101"),
    "librispeech": Source("test-clean.tar.gz at https://www.openslr.org/12", "LibriSpeech"),
    "mini-librispeech": Source("train-clean-5.tar.gz at https://www.openslr.org/31", "LibriSpeech/train-clean-5"),
    "common-voice": Source("English delta 13 at https://commonvoice.mozilla.org", "cv-corpus-13.0-delta*/en"),
    "common-voice-languages": Source("release 6.1 at https://commonvoice.mozilla.org", "cv-corpus-6.1*"),
    "speech-commands": Source("the test set of TensorFlow's Speech Commands 0.02", "speech_commands_test_set*"),
    "l2-arctic": Source("https://psi.engr.tamu.edu/l2-arctic-corpus", "l2arctic_release*"),
    "accent-archive": Source("https://accent.gmu.edu"),
    "british": Source("the UK natives of https://accent.gmu.edu"),
    "japanese-words": Source("https://github.com/tofugu/japanese-vocabulary-pronunciation-audio", "japanese-vocab*"),
    "rooms": Source("the Aachen Impulse Response Database, at https://www.iks.rwth-aachen.de", "AIR_1_4"),
    "noise": Source("the sounds of https://github.com/rafaelmardojai/blanket"),
    "capl-0.3.0": Source("release 0.3.0's source, or `git archive --prefix capl-0.3.0/ d1687f0` in a clone"),
    "listeners": Source("the authors of Alexander and Nygaard, JASA 2019"),
}

FOLDS = 4  # of speakers, for cross-validation

_TEST_NATIVES = ("1188", "1995", "237", "3570", "4507", "5639", "7127", "8455")  # of test-clean's 40 speakers
_TEST_SURROUNDINGS = {"lecture", "corridor", "city", "rain"}  # rooms and noises that nothing is fitted on
_TALKERS = 40  # recordings that babble is made of


@dataclass(frozen=True)
class Data:
    """The corpora under `root`, each in the folder of its name. An attribute that names no split is for training.

    A user's own corpora are `given` in place of those: "natives", "learners" (in speechocean762's layout),
    "transcribed" (a corpus and its labels), "labelled" and "spoken" (tables). With no `root`, the others are empty,
    and no speaker is held back: the heard and the unheard are both the whole corpus.
    """

    root: Path | None = None
    given: Mapping[str, Sequence[Path]] = field(default_factory=dict)

    def path(self, corpus: str) -> Path | None:
        if not self.root:
            return None
        names = filter(None, (corpus, SOURCES[corpus].unpacks_as))
        return next((path for name in names for path in sorted(self.root.glob(name)) if path.is_dir()), None)

    def require(self, needs: Mapping[str, Sequence[str]]) -> None:
        """`needs` has the corpora of each stage."""
        missing = [
            f"{corpus} (needed by {', '.join(stages)}; get it from {source.where})"
            for corpus, source in SOURCES.items()
            if (stages := [stage for stage, own in needs.items() if corpus in own]) and not self.path(corpus)
        ]
        if self.root and missing:
            raise CaplError(f"{self.root} lacks {' and '.join(missing)}. docs/data.md shows the folder's layout")

    def digest(self, corpus: str) -> str:
        """Of the corpus's content. The user's own corpora count toward each."""
        paths = [*filter(None, [self.path(corpus)]), *(path for own in self.given.values() for path in own)]
        return digest([[file_digest(file) for file in sorted((p, *p.rglob("*"))) if file.is_file()] for p in paths])

    @cached_property
    def learners(self) -> list[Rated]:
        return read_rated(own[0]) if (own := self.given.get("learners")) else self._speechocean("train")

    @cached_property
    def learners_test(self) -> list[Rated]:
        return self._speechocean("test")

    def _speechocean(self, split: Split) -> list[Rated]:
        return read_rated(folder / split) if (folder := self.path("speechocean762")) else []

    @cached_property
    def natives(self) -> list[Recording]:
        return read_corpus(own[0]) if (own := self.given.get("natives")) else self._librispeech("train")

    @cached_property
    def natives_test(self) -> list[Recording]:
        return self._librispeech("test")

    def _librispeech(self, split: Split) -> list[Recording]:
        if not (folder := self.path("librispeech")):
            return []
        if not (folder / "test-clean").is_dir():
            return read_corpus(folder / split)
        return [
            own for own in read_corpus(folder / "test-clean") if (own.speaker in _TEST_NATIVES) == (split == "test")
        ]

    @cached_property
    def more_natives(self) -> list[Recording]:
        """wav2vec2 has learned their words, so they serve only the recognizer."""
        return read_corpus(folder) if (folder := self.path("mini-librispeech")) else []

    def volunteers(self, use: Use) -> list[Recording]:
        """Sentences in many accents, which the column `accents` may name. The recognizer learns from the "heard"."""
        found = read_common_voice(folder) if (folder := self.path("common-voice")) else []
        return [own for own in found if use_of(own) == use]

    def words_alone(self, use: Use) -> list[Recording]:
        found = read_commands(folder) if (folder := self.path("speech-commands")) else []
        return [own for own in found if use_of(own) == use]

    @cached_property
    def l2_arctic(self) -> list[Transcribed]:
        return read_l2_arctic(folder, Dictionary(), "train") if (folder := self.path("l2-arctic")) else []

    @cached_property
    def l2_arctic_test(self) -> list[Transcribed]:
        return read_l2_arctic(folder, Dictionary(), "test") if (folder := self.path("l2-arctic")) else []

    @cached_property
    def archive(self) -> list[Transcribed]:
        """It has no test split. Each quarter, `archive[fold::FOLDS]`, is measured with a fit on the other three."""
        return read_archive(folder, Dictionary()) if (folder := self.path("accent-archive")) else []

    @cached_property
    def own_transcribed(self) -> list[Transcribed]:
        return read_transcribed(own[0], own[1], Dictionary()) if (own := self.given.get("transcribed")) else []

    @cached_property
    def japanese_words(self) -> list[JapaneseWord]:
        return read_japanese_words(folder) if (folder := self.path("japanese-words")) else []

    def surroundings(self, split: Split) -> Surroundings:
        """Whole rooms and noises are kept for the test."""

        def sounds(corpus: str) -> list[np.ndarray]:
            files = sound_files(folder) if (folder := self.path(corpus)) else []
            return [load_sound(file) for file in files if _is_for_test(file) == (split == "test")]

        return Surroundings(load_some(self.heard_natives or self.natives, _TALKERS), sounds("rooms"), sounds("noise"))

    @cached_property
    def unheard_natives(self) -> list[Recording]:
        """Every second recording of a quarter of the speakers, whom the recognizer never learns from."""
        if not self.root:
            return self.natives
        speakers = sorted({str(recording.speaker) for recording in self.natives})[::-4]
        return [recording for recording in self.natives if str(recording.speaker) in speakers][::2]

    @cached_property
    def unheard_learners(self) -> list[Rated]:
        """Half of the speakers, whom the recognizer never learns from."""
        if not self.root:
            return self.learners
        speakers = sorted({str(rated.recording.speaker) for rated in self.learners})[::2]
        return [rated for rated in self.learners if rated.recording.speaker in speakers]

    @cached_property
    def heard_natives(self) -> list[Recording]:
        unheard = {recording.speaker for recording in self.unheard_natives if self.root}
        return [recording for recording in self.natives if recording.speaker not in unheard]

    @cached_property
    def heard_learners(self) -> list[Rated]:
        unheard = {rated.recording.speaker for rated in self.unheard_learners if self.root}
        return [rated for rated in self.learners if rated.recording.speaker not in unheard]


def _is_for_test(sound: Path) -> bool:
    return not _TEST_SURROUNDINGS.isdisjoint(re.findall("[a-z]+", sound.stem.lower()))
