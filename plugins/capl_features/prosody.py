"""SET-3: pitch, energy and duration of a word and of its two neighbours."""

from __future__ import annotations

import numpy as np

import capl

_STATISTICS = {"mean": np.mean, "max": np.max, "min": np.min, "range": np.ptp, "median": np.median, "std": np.std}


def _z_scored(values: np.ndarray, speech: np.ndarray) -> np.ndarray:
    known = values[speech & ~np.isnan(values)]
    return (values - known.mean()) / known.std() if len(known) > 1 and known.std() else np.full(len(values), np.nan)


def prosodic_features(utterance: capl.Utterance) -> list[dict[str, float | None]]:
    contours = utterance.contours
    assert contours
    times = [(w.result.start, w.result.end) if w.result else (None, None) for w in utterance.words]
    spans = {i: (start, end) for i, (start, end) in enumerate(times) if start is not None and end is not None}
    speech = np.zeros(len(contours.pitch), bool)
    for span in spans.values():
        speech[contours.frames(*span)] = True
    tracks = {"f0": contours.pitch, "energy": contours.energy}
    tracks |= {f"{name}_z": _z_scored(values, speech) for name, values in tracks.items()}
    integrands = {"integral": tracks["f0"] * tracks["energy"], "integral_z": tracks["f0_z"] * tracks["energy_z"]}

    own: list[dict[str, float | None]] = [{} for _ in utterance.words]
    for index, (start, end) in spans.items():
        own[index]["duration"] = 1000 * (end - start)
        for name, values in (tracks | integrands).items():
            known = values[contours.frames(start, end)]
            known = known[~np.isnan(known)]
            statistics = {f"{name}_{key}": f for key, f in _STATISTICS.items()} if name in tracks else {name: np.sum}
            own[index] |= {key: float(f(known)) if len(known) else None for key, f in statistics.items()}  # type: ignore[operator]
    return [
        row
        | {f"previous_{key}": value for key, value in before.items()}
        | {f"next_{key}": value for key, value in after.items()}
        for before, row, after in zip([{}, *own[:-1]], own, [*own[1:], {}], strict=True)
    ]
