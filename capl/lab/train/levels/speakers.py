"""Assesses the speakers that the level models are fitted on, as recorded and in poor conditions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from capl.core.options import DEFAULT_L1
from capl.core.result import Assessment
from capl.corpus.ratings import rubric_rating
from capl.corpus.recording import Recording
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.cached import assess_or_none
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.train.work import Work

# Sentences of each rated learner and of each LibriSpeech native; the archive's natives, and its learners with no pack.
AMOUNTS = {"sentences": 10, "native sentences": 3, "archive natives": 20, "archive learners": 50}
NATIVE_LEVEL = 5.0

_LEARNERS_PACKS = ("zh", DEFAULT_L1, "none")  # in turn, since the general model serves under any pack


@dataclass(frozen=True)
class Speaker:
    pack: str  # that they are assessed under
    recordings: Sequence[Recording]
    rating: float | None = None  # from 1 to 5, where it is known
    is_native: bool = False
    has_copy: bool = False  # their recordings are also assessed in a room, in noise or both
    transcription: Transcribed | None = None
    clean: list[Assessment] = field(default_factory=list)
    degraded: list[Assessment] = field(default_factory=list)


def _spread(items: Sequence, count: int) -> list:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).astype(int))] if items else []


def _speakers(work: Work, packs: OwnPacks) -> Iterator[Speaker]:
    data, learners, natives = work.data, defaultdict(list), defaultdict(list)
    unheard = {rated.recording.speaker for rated in data.unheard_learners}
    for rated in data.learners:
        learners[rated.recording.speaker].append(rated)
    for number, (name, every) in enumerate(learners.items()):
        own = _spread(every, AMOUNTS["sentences"])
        rating = rubric_rating(float(np.mean([rated.accuracy for rated in own])))
        pack = packs.code(_LEARNERS_PACKS[number % len(_LEARNERS_PACKS)])
        yield Speaker(pack, [rated.recording for rated in own], rating, has_copy=name in unheard)

    for recording in data.unheard_natives:
        natives[recording.speaker].append(recording)
    for recordings in natives.values():
        yield Speaker(DEFAULT_L1, recordings[: AMOUNTS["native sentences"]], NATIVE_LEVEL, True, has_copy=True)
    for number, item in enumerate(
        _spread([own for own in data.archive if own.is_us_native], AMOUNTS["archive natives"])
    ):
        yield Speaker(DEFAULT_L1, [item.recording], NATIVE_LEVEL, True, has_copy=number % 2 == 0)

    by_pack = defaultdict(list)
    for item in (item for item in data.archive if item.is_learner):
        own_pack = packs.cached(item.l1).pipeline.pack
        by_pack[own_pack.l1 if own_pack.levels else DEFAULT_L1].append(item)
    for l1, items in by_pack.items():
        for item in _spread(items, AMOUNTS["archive learners"]):
            yield Speaker(l1, [item.recording], transcription=item)


def assess_speakers(work: Work) -> list[Speaker]:
    packs = work.own_packs()

    def assessed(speaker: Speaker) -> Speaker:
        assess = packs.cached(speaker.pack).assess
        recordings = [replace(own, phones=None) for own in speaker.recordings]  # as users' texts have none
        clean = (assess_or_none(assess, own) for own in recordings)
        copies = (assess_or_none(lambda r: assess(r, work.degraded(r)), own) for own in recordings * speaker.has_copy)
        return replace(speaker, clean=list(filter(None, clean)), degraded=list(filter(None, copies)))

    return [own for own in work.map(assessed, list(_speakers(work, packs)), "Assessing speakers") if own.clean]
