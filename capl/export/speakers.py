"""One speaker's figures, pooled over their recordings: what a study analyses."""

from collections.abc import Iterator, Sequence

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.tally import Tally
from capl.core.result import Assessment
from capl.core.summary import Rate
from capl.export.rows import WHOSE, Cells
from capl.export.study import Sample
from capl.packs.pack import OTHER

SCORES = ("score", "pronunciation", "completeness", "fluency", "prosody", "words_per_minute")
SCORE_MEASURES = ("level", *SCORES)  # every other measure is an error's rate

_LEVEL = {"level": "score", "level_margin": "margin", "level_low": "low", "level_high": "high"}
_LEVEL |= {"needs_more_reading": "needs_more_reading"}
_COUNTS = ("recordings", "failed", "poor_recordings", "phones_counted")
_RATE = ("errors", "sites", "rate", "low", "high")

SPEAKER_COLUMNS = {
    "speaker_scores.csv": (*WHOSE, "pack", *_COUNTS, *SCORES, *_LEVEL),
    "speaker_rates.csv": (*WHOSE, "pack", "type", *_RATE),
}


def _pooled(diagnoser: Diagnoser, results: Sequence[Assessment]) -> tuple[Cells, dict[str, Rate]]:
    """The batch's own summary of a speaker, without the priorities, which take most of its time."""
    tally = Tally()
    for result in results:
        tally.add(result)
    cells: Cells = {name: getattr(tally, name).mean(3 if name == "completeness" else 1) for name in SCORES}
    if level := diagnoser.level(tally):
        cells |= {column: getattr(level, name) for column, name in _LEVEL.items()}
    return cells | {"phones_counted": tally.sites[OTHER]}, tally.rates()


def measures(diagnoser: Diagnoser, results: Sequence[Assessment]) -> dict[str, float]:
    """The level, the scores and each error's rate, where they are known."""
    cells, rates = _pooled(diagnoser, results)
    figures = {name: cells.get(name) for name in SCORE_MEASURES} | {name: own.rate for name, own in rates.items()}
    return {name: figure for name, figure in figures.items() if isinstance(figure, int | float)}


def is_poor(result: Assessment) -> bool:
    return bool(result.conditions and result.conditions.poor)


def speaker_rows(sample: Sample) -> Iterator[tuple[str, Cells]]:
    """A speaker all of whose recordings failed has a row of scores too, so that no one drops out unseen."""
    results = sample.counted
    cells: Cells = {"recordings": len(results), "failed": len(sample.recordings) - len(sample.results)}
    if results:
        (figures, rates), pack = _pooled(sample.batch.diagnoser(results[0].l1), results), results[0].l1
        cells |= figures | {"pack": pack, "poor_recordings": sum(map(is_poor, results))}
        for error, rate in rates.items():
            yield "speaker_rates.csv", {"pack": pack, "type": error, **{name: getattr(rate, name) for name in _RATE}}
    yield "speaker_scores.csv", cells
