"""Measures how badly a recording matches its text. It asks the lenient head, so that an accent counts for little."""

import numpy as np

from capl.alignment.align import SpokenWord
from capl.alignment.reading import AlignedReading
from capl.core.phones import BLANK, CLASSES, LABEL_OF
from capl.core.positions import GAPS, PHONE_POSITIONS
from capl.models.manifest import Mismatch

# An accent keeps a phone within its family; another text does not.
_FAMILIES = (
    CLASSES["front"],
    CLASSES["central"] | CLASSES["back"],
    CLASSES["stop"],
    CLASSES["fricative"] | CLASSES["affricate"],
    CLASSES["nasal"],
    CLASSES["sonorant"] - CLASSES["nasal"],
)
_FAMILY = {phone: [LABEL_OF[member] for member in family] for family in _FAMILIES for phone in family}
_DOUBT, _NEAR, _ADDED = 3.0, 2.0, 5.0  # likelihood ratios
_SURE, _MOST_DOUBT = 5.0, 10.0  # no one phone counts for more than these
_FREE_BREAKS, _FREE_SCATTER = 2, 4


def _fates(word: SpokenWord) -> list[str]:
    """What became of each phone, and each phone that was added."""
    ratios = word.lenient.ratios
    unnamed = np.where(word.lenient.unnamed, ratios, -np.inf)
    fates = ["added"] * np.count_nonzero(word.lenient.strongest_unnamed[GAPS] > _ADDED)
    phones = word.form.pronunciation.phones
    for phone, own, changes in zip(phones, ratios[PHONE_POSITIONS], unnamed[PHONE_POSITIONS], strict=True):
        strongest = changes.max()
        if strongest < _DOUBT:
            fates.append("right")
        elif strongest - own[_FAMILY[phone]].max() < _NEAR:
            fates.append("near")
        else:
            fates.append("dropped" if changes.argmax() == BLANK else "far")
    return fates


def _certainties(word: SpokenWord) -> np.ndarray:
    """[phones, 2]: how surely each phone was right, and how surely it was one of another family."""
    ratios = word.lenient.ratios[PHONE_POSITIONS]
    strongest = word.lenient.strongest_unnamed[PHONE_POSITIONS]
    family = [own[_FAMILY[phone]].max() for phone, own in zip(word.form.pronunciation.phones, ratios, strict=True)]
    beyond_family = np.minimum(strongest, strongest - family)
    return np.c_[(-strongest).clip(0, _SURE), beyond_family.clip(0, _MOST_DOUBT)] / _SURE


def match_measures(reading: AlignedReading) -> dict[str, float]:
    fates = [fate for word in reading.alignment.spoken for fate in _fates(word)]
    measures = {fate: float(fates.count(fate)) for fate in ("right", "near", "far", "dropped", "added")}

    to_read = [index for index, word in enumerate(reading.words) if not word.optional]
    is_read = np.array([index in reading.parts for index in to_read], bool)
    sizes = np.array([sum(len(spoken.phones) for spoken in reading.words[index].usual) for index in to_read])
    last = np.flatnonzero(is_read).max(initial=0)
    extra = sum(len(reading.phones_heard(*span)) for span in reading.alignment.extra)
    # A long wrong text or recording offers enough to pick matches from, but they lie scattered through it.
    skips = np.count_nonzero(np.diff(np.r_[1, is_read]) < 0)
    breaks = skips + len(reading.alignment.extra)
    certainties = np.concatenate([np.zeros((0, 2)), *map(_certainties, reading.alignment.spoken)])
    return measures | {
        "surely right": certainties[:, 0].sum(),
        "surely far": certainties[:, 1].sum(),
        "skipped": np.log1p(sizes[~is_read].sum()),
        "skipped on the way": np.log1p(sizes[:last][~is_read[:last]].sum()),  # a reader may simply stop
        "extra": np.log1p(extra),
        "breaks": max(0, breaks - _FREE_BREAKS),
        "scatter": max(0, breaks - _FREE_SCATTER),
    }


def mismatch(reading: AlignedReading, rule: Mismatch) -> float:
    measures = match_measures(reading)
    return sum(weight * measures[name] for name, weight in rule.weights.items())
