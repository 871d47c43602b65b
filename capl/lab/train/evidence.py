"""Aligns every corpus, clean and degraded, and keeps what the decisions are fitted on."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from capl.alignment.align import is_short
from capl.alignment.reading import AlignedReading
from capl.analysis.sounds.replaced import word_measures
from capl.audio.augment import cut_to_8_khz
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.corpus.cases import Case, labelled_cases
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.experiment.contrasts import Contrast, contrasts
from capl.lab.train.decisions.labelled import Labelled, all_right, from_case, from_perturbed, from_transcription
from capl.lab.train.graph import Stage
from capl.lab.train.perturbing import Perturbed, perturb_text
from capl.lab.train.records import read_records, write_records
from capl.lab.train.work import Work
from capl.packs.hooks import Plugins

ARCHIVE, L2_ARCTIC, US_NATIVES, OWN, CASES = "archive", "l2-arctic", "US natives", "own", "cases"
NATIVES, VOLUNTEERS, WORDS = "natives", "volunteers", "words alone"
SWAPS, SWAPS_ALONE, PERTURBED = "swaps", "swaps alone", "perturbed"

AMOUNTS = {"swaps of a kind": 60, "clips of a volunteer": 20, WORDS: 500, "learners' sentences": 400}
_PERTURBED_SHARE = 0.25  # of a native's words
_DEGRADED_SHARE = 0.4  # of the recordings, which are heard in a room or in noise as well
_NEUTRAL_PACK = "none"

Found = Iterator[tuple[str, dict[str, Any]]]  # records, each with its kind


def _labelled(item: Labelled, source: str, is_degraded: bool = False) -> Found:
    yield "labelled", replace(item, source=source, is_degraded=is_degraded).record()


def _words(kind: str, reading: AlignedReading, indices: Sequence[int], match: float | None = None) -> Found:
    yield (
        kind,
        {"measures": [word_measures(reading, index) for index in indices if index in reading.parts], "match": match},
    )


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(int(digest(recording.id), 16))


class _Gatherer:
    def __init__(self, work: Work) -> None:
        self._work, self._packs = work, work.own_packs()
        self.default = self._packs.cached("")
        self._vocabulary = [word for own in work.data.natives for word in own.text.split() if word.isalpha()]

    def _cached(self, recording: Recording, l1: str = "") -> CachedPipeline:
        """Half of the speakers with no pack of their own get the neutral one, as in a mixed class."""
        has_pack = self._packs.code(l1) != self._packs.code("")
        return self._packs.cached(l1 if has_pack or _rng(recording).random() < 0.5 else _NEUTRAL_PACK)

    def _copies(self, cached: CachedPipeline, recording: Recording) -> Iterator[tuple[AlignedReading, bool]]:
        """Each with whether it is the degraded one."""
        for is_degraded in (False, True)[: 1 + (_rng(recording).random(2)[1] < _DEGRADED_SHARE)]:
            if not (reading := aligned(cached, recording, self._work.degraded(recording) if is_degraded else None)):
                return
            yield reading, is_degraded

    def transcribed(self, source: str, item: Transcribed) -> Found:
        cached = self.default if item.is_us_native else self._cached(item.recording, item.l1)
        source = US_NATIVES if item.is_us_native else source
        for reading, is_degraded in self._copies(cached, item.recording):
            yield from _labelled(from_transcription(item, reading), source, is_degraded)
            yield from _words("read words", reading, list(item.words))
            # Many learners were recorded at 8 kHz and no native was, so a narrow band could pass for an accent.
            is_cut = item.is_us_native and not is_degraded and _rng(item.recording).random(3)[2] < _DEGRADED_SHARE
            if is_cut and (narrow := aligned(cached, item.recording, cut_to_8_khz(reading.samples))):
                yield from _labelled(from_transcription(item, narrow), source, is_degraded=True)

    def native(self, source: str, given: tuple[Recording, Sequence[Contrast]]) -> Found:
        """Under its own text, under each of its swaps, and with phones and whole words changed at random."""
        recording, swaps = given
        for reading, is_degraded in self._copies(self.default, recording):
            yield from _labelled(all_right(reading), source, is_degraded)
            yield from _words("read words", reading, list(reading.parts))
            rng, is_alone = np.random.default_rng([len(reading.samples), is_degraded]), len(reading.words) == 1
            texts = [(Perturbed(s.recording, {s.word: s.change}), SWAPS_ALONE if is_alone else SWAPS) for s in swaps]
            if perturbed := perturb_text(recording, reading, 1 if is_alone else _PERTURBED_SHARE, rng):
                texts.append((perturbed, PERTURBED))
            for text, kind in texts:
                if text.errors and (wrong := aligned(self.default, text.recording, reading.samples)):
                    yield from _labelled(from_perturbed(text, wrong), kind, is_degraded)
                    yield from _words("read words", wrong, list(text.errors))
            yield from self._unrelated(recording, reading, rng)

    def _unrelated(self, recording: Recording, reading: AlignedReading, rng: np.random.Generator) -> Found:
        words = [word.text for word in reading.words]
        others = {
            at: str(rng.choice(self._vocabulary)) for at in range(rng.integers(min(5, len(words))), len(words), 5)
        }
        others = {index: word for index, word in others.items() if len(word) > 3 and word[:2] != words[index][:2]}
        text = " ".join(others.get(index, word) for index, word in enumerate(words))
        if others and (wrong := aligned(self.default, replace(recording, text=text, phones=None), reading.samples)):
            yield from _words("unrelated words", wrong, list(others))

    def learner(self, pair: tuple[Rated, Rated]) -> Found:
        """How well a sentence matches its own text, and another."""
        recording, text = pair[0].recording, pair[1].recording.text
        for reading, _ in self._copies(self.default, recording):
            if not is_short(reading.words):
                yield from _words("read words", reading, [], reading.alignment.match.per_phone)
        with suppress(CaplError):
            reading = self.default.align(replace(recording, text=text, phones=None))
            if text != recording.text and not is_short(reading.words):
                yield from _words("unrelated words", reading, [], reading.alignment.match.per_phone)

    def case(self, case: Case) -> Found:
        if reading := aligned(self.default, case.recording):
            yield from _labelled(from_case(case, reading), CASES)


def _us_volunteers(work: Work) -> list[Recording]:
    """Only they can be taken to be right throughout. A few of them recorded most of the clips."""
    by_speaker = defaultdict(list)
    for own in work.data.volunteers("unheard"):
        if own.columns.get("accents") in ("United States English", "Canadian English"):
            by_speaker[own.speaker].append(own)
    return [own for clips in by_speaker.values() for own in clips[: AMOUNTS["clips of a volunteer"]]]


def _some(items: Sequence, amount: int) -> Sequence:
    return items[:: max(len(items) // amount, 1)]


def run(work: Work) -> None:
    data, gatherer = work.data, _Gatherer(work)
    pipeline = gatherer.default.pipeline

    def with_swaps(source: str, recordings: Sequence[Recording]) -> tuple[Callable[[Any], Found], Sequence]:
        swaps = defaultdict(list)
        for swap in contrasts(recordings, pipeline.dictionary, work.amount(AMOUNTS["swaps of a kind"])):
            swaps[swap.recording.id].append(swap)
        return partial(gatherer.native, source), [(own, swaps[own.id]) for own in recordings]

    cases = [case for table in data.given.get("labelled", ()) for case in labelled_cases(table, pipeline.finder)]
    learners = _some(data.unheard_learners, AMOUNTS["learners' sentences"])
    parts: dict[str, tuple[Callable[[Any], Found], Sequence]] = {
        ARCHIVE: (partial(gatherer.transcribed, ARCHIVE), [i for i in data.archive if i.is_learner or i.is_us_native]),
        L2_ARCTIC: (partial(gatherer.transcribed, L2_ARCTIC), data.l2_arctic),
        OWN: (partial(gatherer.transcribed, OWN), data.own_transcribed),
        NATIVES: with_swaps(NATIVES, data.unheard_natives),
        VOLUNTEERS: with_swaps(VOLUNTEERS, _us_volunteers(work)),
        WORDS: with_swaps(WORDS, _some(data.words_alone("unheard"), AMOUNTS[WORDS])),
        CASES: (gatherer.case, cases),
        "learners": (gatherer.learner, list(itertools.pairwise(learners))),
    }
    for name, (gather, items) in parts.items():
        if not (folder := work.folder / "evidence" / name).joinpath("labelled.safetensors").exists():
            found = sum(work.map(lambda item, gather=gather: list(gather(item)), items, f"Aligning {name}"), [])  # type: ignore[misc]
            for kind in ("read words", "unrelated words", "labelled"):
                write_records(folder / f"{kind}.safetensors", [record for own, record in found if own == kind])


def read_evidence(work: Work, kind: str) -> list[dict[str, Any]]:
    return [
        record for path in sorted(work.folder.glob(f"evidence/*/{kind}.safetensors")) for record in read_records(path)
    ]


STAGE = Stage(
    "evidence",
    run,
    ("evidence",),
    (
        "speechocean762",
        "librispeech",
        "accent-archive",
        "l2-arctic",
        "common-voice",
        "speech-commands",
        "rooms",
        "noise",
    ),
    ("recognizer", "judge"),
    {"perturbed": _PERTURBED_SHARE, "degraded": _DEGRADED_SHARE, **AMOUNTS},
    choices=lambda work: (work.options.l1, Plugins(work.options.plugins).fingerprint()),
)
