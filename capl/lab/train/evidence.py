"""Aligns every corpus, clean and degraded, and keeps what the decisions and the scorer are fitted on.

With this stored, either can be fitted again in about a minute.
"""

import itertools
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
from capl.core.frames import RATE
from capl.corpus.cases import Case, labelled_cases, swapped_cases
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.train.decisions.labelled import Labelled, all_right, from_case, from_perturbed, from_transcription
from capl.lab.train.graph import Stage
from capl.lab.train.perturbing import Perturbed, perturb_text
from capl.lab.train.records import read_records, write_records
from capl.lab.train.scores.examples import Example, native_examples, rated_examples, unrelated_examples
from capl.lab.train.work import Work
from capl.packs.hooks import Plugins

ARCHIVE, L2_ARCTIC, US_NATIVES, OWN = "archive", "l2-arctic", "US natives", "own"

_PERTURBED_SHARE = 0.25  # of a native's words
_SWAPS = 30  # for each error
_EXCERPT_EVERY = 4  # of the learners' sentences
_NEUTRAL_PACK = "none"

Found = Iterator[tuple[str, dict[str, Any]]]  # records, each with its kind


def _labelled(item: Labelled, source: str, is_degraded: bool = False) -> Found:
    yield "labelled", replace(item, source=source, is_degraded=is_degraded).record()


def _examples(examples: Iterator[Example]) -> Found:
    return (("examples", example.record()) for example in examples)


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
        self._degraded_learners = {rated.recording.id for rated in work.data.unheard_learners}

    def _cached(self, recording: Recording, l1: str = "") -> CachedPipeline:
        """Half of the speakers with no pack of their own get the neutral one, as in a mixed class."""
        has_pack = self._packs.code(l1) != self._packs.code("")
        return self._packs.cached(l1 if has_pack or _rng(recording).random() < 0.5 else _NEUTRAL_PACK)

    def _copies(
        self, cached: CachedPipeline, recording: Recording, degrade: bool = True
    ) -> Iterator[tuple[AlignedReading, bool]]:
        """Each with whether it is the degraded one."""
        for is_degraded in (False, True)[: 1 + degrade]:
            if reading := aligned(cached, recording, self._work.degraded(recording) if is_degraded else None):
                yield reading, is_degraded

    def transcribed(self, source: str, item: Transcribed) -> Found:
        cached, source = self._cached(item.recording, item.l1), US_NATIVES if item.is_us_native else source
        for reading, is_degraded in self._copies(cached, item.recording):
            yield from _labelled(from_transcription(item, reading), source, is_degraded)
            yield from _words("read words", reading, list(item.words))
            # Many learners were recorded at 8 kHz and no native was, so a narrow band could pass for an accent.
            if (
                item.is_us_native
                and not is_degraded
                and (narrow := aligned(cached, item.recording, cut_to_8_khz(reading.samples)))
            ):
                yield from _labelled(from_transcription(item, narrow), source, is_degraded=True)

    def learner(self, rated: Rated) -> Found:
        """Only for the scorer: the experts say that a phone is wrong but not how, and they forgive much."""
        recording, rng = rated.recording, _rng(rated.recording)
        is_unheard = recording.id in self._degraded_learners
        for reading, is_degraded in self._copies(self.default, recording, is_unheard):
            yield from _examples(rated_examples(rated, reading))
            if is_unheard and not is_short(reading.words):
                yield from _words("read words", reading, [], reading.alignment.match.per_phone)
            if not is_degraded and rng.integers(_EXCERPT_EVERY) == 0:
                index = int(rng.choice(list(reading.parts)))
                if cut := aligned(self.default, *_alone(recording, reading, index)):
                    yield from _examples(rated_examples(replace(rated, words=(rated.words[index],)), cut))

    def native(self, recording: Recording) -> Found:
        """The sentence and two of its words alone, each under its own text, a perturbed one and an unrelated word."""
        cached, rng = self._cached(recording), _rng(recording)
        for reading, is_degraded in self._copies(cached, recording):
            yield from self._under_three_texts(cached, recording, reading, is_degraded)
            long_enough = [i for i in reading.parts if np.diff(tuple(vars(reading.word_span(i)).values())) > 0.25]
            for index in rng.permutation(long_enough)[: 2 - is_degraded]:
                alone, samples = _alone(recording, reading, index)
                if cut := aligned(cached, alone, samples):
                    yield from self._under_three_texts(cached, alone, cut, is_degraded)

    def _under_three_texts(
        self, cached: CachedPipeline, recording: Recording, reading: AlignedReading, is_degraded: bool
    ) -> Found:
        rng, words = np.random.default_rng([len(reading.samples), is_degraded]), [word.text for word in reading.words]
        yield from _labelled(all_right(reading), "natives", is_degraded)
        yield from _examples(native_examples(Perturbed(recording, {}), reading))
        yield from _words("read words", reading, list(reading.parts))

        perturbed = perturb_text(recording, reading, _PERTURBED_SHARE if len(words) > 1 else 1, rng)
        if perturbed and (wrong := aligned(cached, perturbed.recording, reading.samples)):
            yield from _labelled(
                from_perturbed(perturbed, wrong), "perturbed" if len(words) > 1 else "words", is_degraded
            )
            yield from _examples(native_examples(perturbed, wrong))
            yield from _words("read words", wrong, list(perturbed.errors))

        others = {
            index: str(rng.choice(self._vocabulary)) for index in range(rng.integers(min(5, len(words))), len(words), 5)
        }
        others = {index: word for index, word in others.items() if len(word) > 3 and word[:2] != words[index][:2]}
        text = " ".join(others.get(index, word) for index, word in enumerate(words))
        if others and (unrelated := aligned(cached, replace(recording, text=text, phones=None), reading.samples)):
            yield from _words("unrelated words", unrelated, list(others))
            yield from _examples(unrelated_examples(recording, unrelated, others))

    def other_text(self, pair: tuple[Rated, Rated]) -> Found:
        recording, text = pair[0].recording, pair[1].recording.text
        with suppress(CaplError):
            reading = self.default.align(replace(recording, text=text, phones=None))
            if text != recording.text and not is_short(reading.words):
                yield from _words("unrelated words", reading, [], reading.alignment.match.per_phone)

    def case(self, case: Case) -> Found:
        if reading := aligned(self.default, case.recording):
            yield from _labelled(from_case(case, reading), "cases")


def _alone(recording: Recording, reading: AlignedReading, index: int) -> tuple[Recording, np.ndarray]:
    """One word cut from its sentence, as a drill has it."""
    span, phones = reading.word_span(index), recording.phones and (recording.phones[index],)
    samples = np.pad(reading.samples[round(span.start * RATE) : round(span.end * RATE) + RATE // 50], RATE // 4)
    return replace(recording, text=reading.words[index].text, phones=phones), samples


def run(work: Work) -> None:
    data, gatherer = work.data, _Gatherer(work)
    pipeline = gatherer.default.pipeline
    natives = data.unheard_natives if data.root else data.natives  # a user's are all new to the recognizer
    swapped = swapped_cases(natives, pipeline.finder, pipeline.dictionary, work.amount(_SWAPS))
    own = [case for table in data.given.get("labelled", ()) for case in labelled_cases(table, pipeline.finder)]
    parts: dict[str, tuple[Callable[[Any], Found], Sequence]] = {
        ARCHIVE: (partial(gatherer.transcribed, ARCHIVE), [i for i in data.archive if i.is_learner or i.is_us_native]),
        L2_ARCTIC: (partial(gatherer.transcribed, L2_ARCTIC), data.l2_arctic),
        OWN: (partial(gatherer.transcribed, OWN), data.own_transcribed),
        "natives": (gatherer.native, natives),
        "cases": (gatherer.case, [*(case for case in swapped if case.errors), *own]),
        "learners": (gatherer.learner, data.learners),
        "other texts": (gatherer.other_text, list(itertools.pairwise(data.unheard_learners[::2]))),
    }
    for name, (gather, items) in parts.items():
        if not (folder := work.folder / "evidence" / name).joinpath("labelled.safetensors").exists():
            found = sum(work.map(lambda item, gather=gather: list(gather(item)), items, f"Aligning {name}"), [])  # type: ignore[misc]
            for kind in ("examples", "read words", "unrelated words", "labelled"):
                write_records(folder / f"{kind}.safetensors", [record for own, record in found if own == kind])


def read_evidence(work: Work, kind: str) -> list[dict[str, Any]]:
    return [
        record for path in sorted(work.folder.glob(f"evidence/*/{kind}.safetensors")) for record in read_records(path)
    ]


STAGE = Stage(
    "evidence",
    run,
    ("evidence",),
    ("speechocean762", "librispeech", "accent-archive", "l2-arctic", "rooms", "noise"),
    ("recognizer",),
    {"perturbed": _PERTURBED_SHARE, "swaps": _SWAPS},
    choices=lambda work: (work.options.l1, Plugins(work.options.plugins).fingerprint()),
)
