"""The SVG paths of a posture: a section through the middle of the head, and the lips from the front."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capl.practice.mouth.posture import Lips, Posture

Points = Sequence[Sequence[float]] | np.ndarray

_TEETH_X = 45
_POUT: dict[Lips, float] = {"rounded": 8, "a little rounded": 4, "spread": -2}  # how far the lips stand forward
_HALF_WIDTH: dict[Lips, float] = {"rounded": 6, "a little rounded": 15, "spread": 33}  # of their opening


@dataclass(frozen=True)
class FrontView:
    """Centred on (0, 0)."""

    lips: str
    opening: str
    teeth: tuple[str, ...]
    shows_tongue: bool


@dataclass(frozen=True)
class Drawing:
    upper_jaw: str  # the upper lip, the palate and the soft palate
    lower_jaw: str
    jaw: float
    tongue: str
    tongue_at_end: str | None
    arrow: str | None  # from the tongue's first place to its last
    fronts: tuple[FrontView, ...]  # two where the lips move
    voiced: bool
    nasal: bool


def draw(posture: Posture) -> Drawing:
    end = posture.ends_as
    lips_move = end and (end.lips != posture.lips or abs(end.jaw - posture.jaw) > 6)
    return Drawing(
        upper_jaw=_upper_jaw(posture),
        lower_jaw=_lower_jaw(posture),
        jaw=posture.jaw,
        tongue=_tongue(posture),
        tongue_at_end=_curve(end.tongue) if end else None,
        arrow=_arrow(posture.tongue, end.tongue) if end else None,
        fronts=tuple(map(_front, (posture, end) if end and lips_move else (posture,))),
        voiced=posture.voiced,
        nasal=posture.nasal,
    )


def _curve(points: Points) -> str:
    """A Catmull-Rom spline, which passes through every point."""
    padded = np.array([points[0], *points, points[-1]], float)
    before, start, end, after = padded[:-3], padded[1:-2], padded[2:-1], padded[3:]
    controls = np.c_[start + (end - before) / 6, end - (after - start) / 6, end]
    return f"M{padded[0, 0]:.1f} {padded[0, 1]:.1f}C" + " ".join(f"{value:.1f}" for value in controls.flat)


def _upper_jaw(posture: Posture) -> str:
    pout = _POUT.get(posture.lips, 0)
    edge = {"closed": 89, "on teeth": 82, "rounded": 88, "a little rounded": 86}.get(posture.lips, 84)
    lip = [(23, 56), (28, 61), (26 - pout / 2, 70), (21 - pout, edge - 6), (29 - pout, edge), (39, edge - 5), (42, 73)]
    roof = [(51, 79), (60, 75), (68, 66), (85, 58), (105, 56), (125, 59)]
    raised = [(142, 64), (153, 73), (157, 87), (162, 80), (166.5, 61), (150, 50)]
    lowered = [(139, 66), (147, 79), (151, 97), (156, 88), (153, 66), (138, 53)]
    return _curve([*lip, *roof, *(lowered if posture.nasal else raised), (105, 46), (60, 49), (36, 51), lip[0]]) + "Z"


def _lower_jaw(posture: Posture) -> str:
    jaw, pout = posture.jaw, _POUT.get(posture.lips, 0)
    # Rounded lips close in, however far the jaw has dropped.
    tops = {"closed": 89, "on teeth": 92, "rounded": 93, "a little rounded": 92 + 0.6 * jaw}
    top = tops.get(posture.lips, 92 + jaw)
    x = 42 if posture.lips == "on teeth" else 31 - pout
    lip = [(49, 112 + jaw), (44, 107 + jaw), (min(x + 9, 47), top + 5), (x, top), (x - 8, top + 7)]
    chin = [(35 - pout / 2, 116 + jaw), (32, 137 + jaw), (46, 152 + jaw), (95, 165 + jaw / 2), (118, 180), (122, 200)]
    return _curve([*lip, *chin]) + "H146L145 160L80 130L58 " + f"{110 + jaw}Z"


def _tongue(posture: Posture) -> str:
    top, jaw = posture.tongue, posture.jaw
    (tip_x, tip_y), floor = top[0], 114 + jaw
    if tip_x < _TEETH_X:  # it lies over the lower teeth
        underside = [(63, floor - 4), (58, tip_y + 8), (44, tip_y + 5)]
    else:
        middle = max(tip_x + 9, 66), (tip_y + floor) / 2 + 4
        underside = [(65, floor + 6), middle, (tip_x + 0.5, tip_y + 6)]
    outline = [(68, floor + 18), *underside, *top, (top[-1, 0] / 2 + 67, 166), (110, 158 + jaw / 4), (68, floor + 18)]
    return _curve(outline) + "Z"


def _arrow(start: np.ndarray, end: np.ndarray) -> str | None:
    """It follows the point of the tongue that moves most."""
    distances = np.linalg.norm(end - start, axis=1)
    at = int(distances.argmax())
    if distances[at] < 8:
        return None
    direction = (end[at] - start[at]) / distances[at]
    across = direction[::-1] * [1, -1]
    barbs = [end[at] - 6 * direction + side * 4 * across for side in (1, -1)]
    return "M{:.1f} {:.1f}L{:.1f} {:.1f}M{:.1f} {:.1f}L{:.1f} {:.1f}L{:.1f} {:.1f}".format(
        *start[at], *end[at], *barbs[0], *end[at], *barbs[1]
    )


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
