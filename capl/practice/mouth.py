"""The drawings of a mouth: where the tongue, jaw and lips are for a phone, as SVG paths for mouths.html and in words.

The head is seen from its left side, in a square of 200 units with y downward. The upper teeth end at (43, 92), the
ridge behind them is at (60, 75), the hard palate's top at (105, 56), and the back wall of the throat at x = 167.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from capl.core.errors import CaplError
from capl.core.phones import CONSONANTS, TABLE, VOWELS
from capl.packs.sound_change import SoundChange
from capl.report.wording import Wording
from capl.text.accents import Accent

Contour = np.ndarray  # [7, 2]: the top of the tongue, from its tip to its root
Points = Sequence[Sequence[float]] | np.ndarray
Lips = Literal["closed", "on teeth", "spread", "relaxed", "a little rounded", "rounded"]


@dataclass(frozen=True)
class Posture:
    tongue: Contour
    jaw: float  # how far it has dropped
    lips: Lips = "relaxed"
    voiced: bool = True
    nasal: bool = False
    ends_as: "Posture | None" = None  # for a sound that moves: a diphthong, an affricate or a flap


@dataclass(frozen=True)
class FrontView:
    """Centred on (0, 0)."""

    lips: str
    opening: str
    teeth: tuple[str, ...]
    shows_tongue: bool


@dataclass(frozen=True)
class Figure:
    is_expected: bool
    ipa: str
    posture: Posture
    description: list[str]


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
_TEETH_X = 45
_POUT: dict[Lips, float] = {"rounded": 8, "a little rounded": 4, "spread": -2}  # how far the lips stand forward
_HALF_WIDTH: dict[Lips, float] = {"rounded": 6, "a little rounded": 15, "spread": 33}  # of their opening


def figures(change: SoundChange, accent: Accent, say: Wording) -> list[Figure]:
    expected, heard = change.expected.split(), change.heard.split()
    if not set(expected + heard) <= TABLE.keys():
        raise CaplError(f"there is no drawing of {change.expected!r} said as {change.heard!r}")
    stress = 0 if change.weak or change.role != "nucleus" else 1  # a vowel in a consonant's place has none
    given = change.symbol if len(expected) == 1 else None
    sounds = [(True, phone, given or accent.symbol(phone, stress)) for phone in expected]
    sounds += [(False, phone, accent.symbol(phone, stress)) for phone in heard]
    drawn = []
    for is_expected, phone, symbol in sounds:
        posture = posture_of(phone, symbol, change.role == "coda")
        in_words = _consonant_in_words if phone in CONSONANTS else _vowel_in_words
        drawn.append(Figure(is_expected, symbol, posture, in_words(_features(phone, symbol), posture, say)))
    return drawn


def posture_of(phone: str, symbol: str = "", in_coda: bool = False) -> Posture:
    """`symbol` is the phone's IPA in its word and accent. An L after its syllable's vowel is dark."""
    features = _features(phone, symbol)
    if phone not in CONSONANTS:
        return _vowel(features)
    shape = _consonant(features["place"], features["manner"], in_coda)
    return replace(shape, voiced=features.get("voiced", False), nasal=features["manner"] == "nasal")


def _features(phone: str, symbol: str) -> dict:
    return CONSONANTS.get(phone) or VOWELS[phone] | _VOWELS_BY_SYMBOL.get(symbol, {})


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
            tapping = _TONGUES["tip on the ridge"] + [[4, -2], [3, -2], *[[0, 0]] * 5]
            return Posture(tapping, 8, ends_as=Posture(_AT_REST, 8))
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


def fronts(posture: Posture) -> list[FrontView]:
    """Two where the lips move."""
    end = posture.ends_as
    lips_move = end and (end.lips != posture.lips or abs(end.jaw - posture.jaw) > 6)
    return [_front(posture), _front(end)] if end and lips_move else [_front(posture)]


def curve(points: Points) -> str:
    """A Catmull-Rom spline, which passes through every point."""
    padded = np.array([points[0], *points, points[-1]], float)
    before, start, end, after = padded[:-3], padded[1:-2], padded[2:-1], padded[3:]
    controls = np.c_[start + (end - before) / 6, end - (after - start) / 6, end]
    return f"M{padded[0, 0]:.1f} {padded[0, 1]:.1f}C" + " ".join(f"{value:.1f}" for value in controls.flat)


def upper_jaw(posture: Posture) -> str:
    """The upper lip, the palate and the soft palate."""
    pout = _POUT.get(posture.lips, 0)
    edge = {"closed": 89, "on teeth": 82, "rounded": 88, "a little rounded": 86}.get(posture.lips, 84)
    lip = [(23, 56), (28, 61), (26 - pout / 2, 70), (21 - pout, edge - 6), (29 - pout, edge), (39, edge - 5), (42, 73)]
    roof = [(51, 79), (60, 75), (68, 66), (85, 58), (105, 56), (125, 59)]
    raised = [(142, 64), (153, 73), (157, 87), (162, 80), (166.5, 61), (150, 50)]
    lowered = [(139, 66), (147, 79), (151, 97), (156, 88), (153, 66), (138, 53)]
    return curve([*lip, *roof, *(lowered if posture.nasal else raised), (105, 46), (60, 49), (36, 51), lip[0]]) + "Z"


def lower_jaw(posture: Posture) -> str:
    jaw, pout = posture.jaw, _POUT.get(posture.lips, 0)
    # Rounded lips close in, however far the jaw has dropped.
    tops = {"closed": 89, "on teeth": 92, "rounded": 93, "a little rounded": 92 + 0.6 * jaw}
    top = tops.get(posture.lips, 92 + jaw)
    x = 42 if posture.lips == "on teeth" else 31 - pout
    lip = [(49, 112 + jaw), (44, 107 + jaw), (min(x + 9, 47), top + 5), (x, top), (x - 8, top + 7)]
    chin = [(35 - pout / 2, 116 + jaw), (32, 137 + jaw), (46, 152 + jaw), (95, 165 + jaw / 2), (118, 180), (122, 200)]
    return curve([*lip, *chin]) + "H146L145 160L80 130L58 " + f"{110 + jaw}Z"


def tongue_outline(posture: Posture) -> str:
    top, jaw = posture.tongue, posture.jaw
    (tip_x, tip_y), floor = top[0], 114 + jaw
    if tip_x < _TEETH_X:  # it lies over the lower teeth
        underside = [(63, floor - 4), (58, tip_y + 8), (44, tip_y + 5)]
    else:
        middle = max(tip_x + 9, 66), (tip_y + floor) / 2 + 4
        underside = [(65, floor + 6), middle, (tip_x + 0.5, tip_y + 6)]
    outline = [(68, floor + 18), *underside, *top, (top[-1, 0] / 2 + 67, 166), (110, 158 + jaw / 4), (68, floor + 18)]
    return curve(outline) + "Z"


def arrow(start: np.ndarray, end: np.ndarray) -> str | None:
    """It follows the point of the tongue that moves most."""
    distances = np.linalg.norm(end - start, axis=1)
    at = int(distances.argmax())
    if distances[at] < 8:
        return None
    direction = (end[at] - start[at]) / distances[at]
    across = direction[::-1] * [1, -1]
    barbs = [end[at] - 6 * direction + side * 4 * across for side in (1, -1)]
    points = (start[at], end[at], barbs[0], end[at], barbs[1])
    return "".join(f"{move}{x:.1f} {y:.1f}" for move, (x, y) in zip("MLMLL", points, strict=True))


def _front(posture: Posture) -> FrontView:
    width = _HALF_WIDTH.get(posture.lips, 26)
    heights = {"closed": 0.3, "on teeth": 3.5, "rounded": 5, "a little rounded": 5 + 0.45 * posture.jaw}
    height = heights.get(posture.lips, 4 + 0.6 * posture.jaw)
    is_round = posture.lips in ("rounded", "a little rounded")
    gap = min(max(posture.jaw - 2, 0) * 0.55, height - 2.5)  # between the teeth, on each side of the middle
    edges: dict[Lips, list[tuple[float, int]]] = {"on teeth": [(height, -1)], "rounded": [], "closed": []}
    teeth = [_teeth(edge, side, width, height) for edge, side in edges.get(posture.lips, [(-gap, -1), (gap, 1)])]
    lips, opening = _oval(width + 10, height + 9, is_round), _oval(width, height, is_round)
    return FrontView(lips, opening, tuple(teeth), shows_tongue=posture.tongue[0, 0] < _TEETH_X)


def _teeth(edge: float, side: int, width: float, height: float) -> str:
    """A row from its biting edge up (`side` -1) or down, ending under the lip."""
    x, y = round(0.7 * width, 1), round(side * (height + 2), 1)
    return f"M{-x} {edge:.1f}H{x}Q{x} {y} 0 {y}Q{-x} {y} {-x} {edge:.1f}Z"


def _oval(width: float, height: float, is_round: bool) -> str:
    """Lips that are not rounded meet in a corner at each side."""
    x, y = width if is_round else width / 2, height * 4 / 3
    return f"M{-width} 0C{-x} {-y:.1f} {x} {-y:.1f} {width} 0C{x} {y:.1f} {-x} {y:.1f} {-width} 0Z"


def _consonant_in_words(features: dict, posture: Posture, say: Wording) -> list[str]:
    place, manner = features["place"], features["manner"]
    places = {
        "labial": say("Lips together"),
        "labial glide": say("Back of the tongue high"),
        "labiodental": say("Lower lip on the upper teeth"),
        "dental": say("Tongue tip between the teeth"),
        "alveolar": say("Tongue tip on the ridge behind the teeth"),
        "alveolar fricative": say("Tongue tip close to the ridge behind the teeth"),
        "alveolar rhotic": say("Tongue pulled back, its tip touching nothing"),
        "palatal": say("Tongue raised just behind the ridge"),
        "palatal glide": say("Tongue close to the roof of the mouth"),
        "velar": say("Back of the tongue on the soft palate"),
        "glottal": say("Mouth ready for the next vowel"),
    }
    manners = {
        "stop": say("The air is stopped"),
        "fricative": say("The air keeps flowing"),
        "affricate": say("The air is stopped, then flows"),
        "nasal": say("The air goes through the nose"),
        "lateral": say("The air passes the sides of the tongue"),
        "flap": say("One quick tap"),
    }
    how = manners.get(manner) or _lips_in_words(posture, say)
    voice = say("With voice") if posture.voiced else say("No voice")
    return [places.get(f"{place} {manner}", places[place]), how, voice]


def _vowel_in_words(features: dict, posture: Posture, say: Wording) -> list[str]:
    lips = _lips_in_words(posture, say)
    if features.get("rhotic"):
        return [say("Tongue pulled back, its tip touching nothing"), say("Mouth nearly closed"), lips]
    height = features["height"]
    openings = [
        (3, say("Tongue high and tense")),
        (2.5, say("Tongue fairly high and relaxed")),
        (1.5, say("Tongue at middle height")),
        (1, say("Tongue fairly low")),
        (0, say("Tongue low, jaw open")),
    ]
    backness = [say("Toward the front"), say("In the centre"), say("Toward the back")][features["back"]]
    moves = [say("Then glide to the dotted line")] if posture.ends_as else []
    return [next(words for least, words in openings if height >= least), backness, lips, *moves]


def _lips_in_words(posture: Posture, say: Wording) -> str:
    shapes = {
        "spread": say("Lips spread"),
        "a little rounded": say("Lips a little rounded"),
        "rounded": say("Lips tightly rounded"),
    }
    return shapes.get(posture.lips, say("Lips relaxed"))
