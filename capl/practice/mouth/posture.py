"""Where the tongue, jaw and lips are for a phone, from its features in the phone table.

The head is seen from its left side, in a square of 200 units with y downward. The upper teeth end at (43, 92), the
ridge behind them is at (60, 75), the hard palate's top at (105, 56), and the back wall of the throat at x = 167.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from capl.core.phones import CONSONANTS, VOWELS

Contour = np.ndarray  # [7, 2]: the top of the tongue, from its tip to its root
Lips = Literal["closed", "on teeth", "spread", "relaxed", "a little rounded", "rounded"]


@dataclass(frozen=True)
class Posture:
    tongue: Contour
    jaw: float  # how far it has dropped
    lips: Lips = "relaxed"
    voiced: bool = True
    nasal: bool = False
    ends_as: "Posture | None" = None  # for a sound that moves: a diphthong, an affricate or a flap


def _contour(points: str) -> Contour:
    return np.array([point.split(",") for point in points.split()], float)


# The corners of the vowel space, as [low, high][front, back].
_CORNERS = np.array(
    [
        [_contour("58,117 70,107 89,99 111,97 133,105 148,126 149,152"),
         _contour("64,121 79,115 100,110 123,102 145,104 158,127 154,154")],
        [_contour("55,99 66,84 83,69 102,66 123,79 135,112 138,148"),
         _contour("64,104 80,94 101,78 122,68 141,77 148,112 144,148")],
    ]
)  # fmt: skip
_AT_REST = _contour("57,102 71,92 92,86 115,86 135,97 146,121 145,150")
_TONGUES = {
    "between the teeth": _contour("37,97 48,94.5 68,91 104,85 132,95 145,120 144,150"),
    "on the ridge": _contour("53,80 61,74.5 76,80 106,82 132,93 145,120 144,150"),
    "near the ridge": _contour("54,86 62,79.5 78,80 106,81 132,93 145,120 144,150"),
    "tip on the ridge": _contour("56,77 63,77 80,91 108,87 133,95 146,120 145,150"),
    "tip on the ridge, back raised": _contour("56,77 63,77 83,95 112,89 137,81 154,110 150,150"),
    "tip raised": _contour("69,75 78,75 91,87 114,86 137,96 154,124 149,151"),
    "behind the ridge": _contour("60,84 68,72.5 83,68 105,71 128,85 141,117 141,149"),
    "closed behind the ridge": _contour("57,79 65,69.5 83,67 105,71 128,85 141,117 141,149"),
    "near the palate": _contour("55,98 66,81 82,65 102,61 123,75 135,111 138,148"),
    "on the soft palate": _contour("60,104 78,92 101,72 122,59 141,66 149,104 146,149"),
    "near the soft palate": _contour("65,104 81,94 102,76 123,65 142,73 149,111 144,148"),
}
# Where one phone has several sounds: the schwa, and the British vowels.
_VOWELS_BY_SYMBOL: dict[str, dict] = {
    "ə": {"height": 1.5, "rhotic": False},
    "ɒ": {"height": 0.3, "round": True},
    "ɔː": {"height": 1.7},
    "ɜː": {"height": 1.5, "rhotic": False},
    "əʊ": {"height": 1.5, "back": 1, "round": False},
    **{symbol: {"glide": "centre"} for symbol in ("ɪə", "eə", "ʊə")},
}
_HIGHEST, _FARTHEST_BACK = 3, 2  # in the phone table
_WIDEST_JAW = 22
_LAX_SHIFT = 0.35  # a lax high vowel lies this much nearer the centre


def posture_of(phone: str, symbol: str = "", in_coda: bool = False) -> Posture:
    """`symbol` is the phone's IPA in its word and accent. An L after its syllable's vowel is dark."""
    if phone in CONSONANTS:
        features = CONSONANTS[phone]
        shape = _consonant(features["place"], features["manner"], in_coda)
        return replace(shape, voiced=features.get("voiced", False), nasal=features["manner"] == "nasal")
    return _vowel(vowel_features(phone, symbol))


def vowel_features(phone: str, symbol: str) -> dict:
    return VOWELS[phone] | _VOWELS_BY_SYMBOL.get(symbol, {})


def _vowel(features: dict) -> Posture:
    if features.get("rhotic"):
        return Posture(_TONGUES["tip raised"] + [[3, 4], [3, 4], *[[0, 0]] * 5], 6, "a little rounded")
    height, back = features["height"], features["back"]
    if height > 2 and not features.get("tense"):
        back += _LAX_SHIFT * np.sign(1 - back)
        height -= _LAX_SHIFT / 2
    glide = features.get("glide")
    is_half_close = bool(glide) and height == 2  # as in "day" and "go", which start lower and end higher than that
    height -= 0.4 * is_half_close
    up, far = height / _HIGHEST, back / _FARTHEST_BACK
    tongue = np.einsum("h,b,hbpx->px", [1 - up, up], [1 - far, far], _CORNERS)
    ends = {"front": "IY", "back": "UW"} if is_half_close else {"front": "IH", "back": "UH"}
    ends_as = None if not glide else posture_of(ends[glide]) if glide in ends else posture_of("AH", "ə")
    return Posture(tongue, _WIDEST_JAW - 6 * height, _vowel_lips(features), ends_as=ends_as)


def _vowel_lips(features: dict) -> Lips:
    if features.get("round"):
        return "rounded" if features["height"] == _HIGHEST else "a little rounded"
    is_lax_and_high = features["height"] > 2 and not features.get("tense")
    return "spread" if features["back"] == 0 and not is_lax_and_high else "relaxed"


def _consonant(place: str, manner: str, in_coda: bool) -> Posture:
    # The table's "palatal" holds both Y and the sounds of "she" and "chew", which are made further forward.
    hushing = Posture(_TONGUES["behind the ridge"], 3, "a little rounded")
    match place, manner:
        case "labial", "glide":
            return Posture(_TONGUES["near the soft palate"], 3, "rounded")
        case "labial", _:
            return Posture(_AT_REST, 4, "closed")
        case "labiodental", _:
            return Posture(_AT_REST, 5, "on teeth")
        case "dental", _:
            return Posture(_TONGUES["between the teeth"], 11)
        case "alveolar", "fricative":
            return Posture(_TONGUES["near the ridge"], 2)
        case "alveolar", "lateral":
            return Posture(_TONGUES["tip on the ridge, back raised" if in_coda else "tip on the ridge"], 9)
        case "alveolar", "rhotic":
            return Posture(_TONGUES["tip raised"], 7, "a little rounded")
        case "alveolar", "flap":
            return Posture(
                _TONGUES["tip on the ridge"] + [[4, -2], [3, -2], *[[0, 0]] * 5], 8, ends_as=Posture(_AT_REST, 8)
            )
        case "alveolar", _:
            return Posture(_TONGUES["on the ridge"], 5)
        case "palatal", "glide":
            return Posture(_TONGUES["near the palate"], 4, "spread")
        case "palatal", "affricate":
            return replace(hushing, tongue=_TONGUES["closed behind the ridge"], ends_as=hushing)
        case "palatal", _:
            return hushing
        case "velar", _:
            return Posture(_TONGUES["on the soft palate"], 8)
    return Posture(_AT_REST + [0, 4], 12)  # H has the shape of the vowel that follows it
