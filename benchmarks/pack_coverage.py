"""The share of transcribed errors that each built-in pack names: python -m benchmarks.pack_coverage DATA

DATA holds `accent-archive` and `l2-arctic`. No audio is read.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import typer

from capl.corpus.transcribed import Transcribed, label_words, rows_by_reading
from capl.lab.drafting.sample import Case, transcribed_sample
from capl.lab.experiment.data import Data
from capl.packs.hooks import Plugins
from capl.packs.languages import NO_L1
from capl.packs.pack import Pack
from capl.packs.sites import error_variants
from capl.text.dictionary import Dictionary
from capl.text.words import read_words

# The other seven Arabic speakers of the archive were kept out of the drafting, as was L2-ARCTIC's test split.
ARABIC_DRAFTED_ON = slice(0, None, 2)


def is_named(case: Case, pack: Pack) -> bool:
    return any(case.change in error_variants(error, case.word) for error in pack.errors)


def coverage(items: list[Transcribed], packs: Iterable[Pack], dictionary: Dictionary) -> str:
    sample = transcribed_sample(items, dictionary)
    wrong = sum(label.verdict == "wrong" for item in items for word in item.words.values() for label in word.labels)
    named = {pack.l1: sum(is_named(case, pack) for case in sample.cases) for pack in packs}
    shares = ", ".join(f"{l1} {count / wrong:.0%} ({count / len(sample.cases):.0%})" for l1, count in named.items())
    return f"{len(sample.speakers)} speakers, {wrong} errors ({len(sample.cases)} that natives do not make): {shares}"


def _without_audio(table: Path, like: Transcribed, l1: str, dictionary: Dictionary) -> list[Transcribed]:
    words = read_words(like.recording.text, dictionary)
    return [
        Transcribed(replace(like.recording, speaker=name), label_words(rows, words), l1)
        for name, rows in rows_by_reading(table).items()
    ]


def main(data: Path) -> None:
    plugins, dictionary, folder = Plugins(), Dictionary(), data / "accent-archive"
    archive = Data(data).archive
    archive += _without_audio(folder / "japanese-phones.csv", archive[0], "japanese", dictionary)
    arabic = sorted((item for item in archive if item.l1 == "arabic"), key=lambda item: item.speaker)
    drafted_on = {item.speaker for item in arabic[ARABIC_DRAFTED_ON]}
    corpora = {
        "archive": [item for item in archive if item.speaker not in drafted_on],
        "L2-ARCTIC test": Data(data).l2_arctic_test,
    }
    for name, items in corpora.items():
        for l1, pack in plugins.packs.items():
            if own := [item for item in items if item.is_learner and plugins.pack_for(item.l1) == l1]:
                print(f"{name}, {pack.name}: {coverage(own, (pack, plugins.packs[NO_L1]), dictionary)}")


if __name__ == "__main__":
    typer.run(main)
