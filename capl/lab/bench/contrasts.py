"""`capl bench contrasts`: how often a word that differs from the text by one phone is noticed."""

from collections.abc import Iterator, Sequence

from capl.core.result import Assessment, WordResult
from capl.corpus.recording import Recording
from capl.lab.bench.metrics import mean
from capl.lab.bench.running import Bench
from capl.lab.bench.tables import Table, table_of
from capl.lab.experiment.contrasts import KINDS, contrasts

SETTINGS = ("in sentences", "alone")

_SHORT = 12  # words
_COLUMNS = ("swaps", "noticed", "first", "middle", "last", "right_word_marked")


def _is_marked(result: Assessment | None, index: int) -> bool | None:
    """None where the word got no verdict, which counts against us on both sides."""
    word: WordResult | None = result.words[index] if result else None
    if not word or word.status not in ("read", "replaced"):
        return None
    return word.status == "replaced" or any(error.type != "stress" for error in word.errors)


def _by_kind(bench: Bench, recordings: Sequence[Recording], per_kind: int) -> Iterator[tuple[str, dict]]:
    swaps = contrasts(recordings, bench.pipeline.dictionary, per_kind)
    true = {own.id: own for own in recordings}
    # Each recording's texts come in a row, so that it is heard once.
    trials = [own for swap in swaps for own in (true[swap.recording.id], swap.recording)]
    results = dict(zip(trials, bench.results(trials), strict=True))
    for kind in KINDS:
        if own := [swap for swap in swaps if swap.kind == kind]:
            noticed = [(swap.position, _is_marked(results[swap.recording], swap.word) is True) for swap in own]
            figures = {"swaps": len(own), "noticed": mean([is_noticed for _, is_noticed in noticed])}
            for position in {swap.position for swap in own}:
                figures[position] = mean([is_noticed for at, is_noticed in noticed if at == position])
            marked = [_is_marked(results[true[swap.recording.id]], swap.word) is not False for swap in own]
            yield kind, figures | {"right_word_marked": mean(marked)}


def measure_contrasts(bench: Bench, recordings: Sequence[Recording], per_kind: int) -> dict[str, dict[str, dict]]:
    """For sentences and for words said alone: each kind's figures, their mean, and the worst."""
    figures = {}
    for setting in SETTINGS:
        own = [recording for recording in recordings if (len(recording.text.split()) == 1) == (setting == "alone")]
        if kinds := dict(_by_kind(bench, own, per_kind)):
            means = {key: mean([row[key] for row in kinds.values()]) for key in ("noticed", "right_word_marked")}
            worst = {"noticed": min(row["noticed"] for row in kinds.values())}
            figures[setting] = kinds | {"mean of the kinds": means, "worst": worst}
    return figures


def shorter_sentences(recordings: Sequence[Recording]) -> list[Recording]:
    """A swap tests one word, and costs a whole recording."""
    return [own for own in recordings if 1 < len(own.text.split()) <= _SHORT]


def contrast_tables(figures: dict[str, dict[str, dict]]) -> list[Table]:
    return [table_of(f"One phone swapped, {setting}", rows, _COLUMNS) for setting, rows in figures.items()]
