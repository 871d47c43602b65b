"""How well a pack that is drafted from audio alone agrees with transcriptions, and with the built-in pack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from capl.core.options import Options
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.running import Bench
from capl.lab.drafting.sample import Case, Sample, heard_sample, transcribed_sample
from capl.lab.drafting.suggest import suggest
from capl.lab.experiment.data import Data
from capl.packs.languages import NO_L1
from capl.packs.sites import error_variants
from capl.packs.spelling import parse_rule
from capl.text.dictionary import Dictionary

GROUPS = ("arabic", "french", "russian", "mandarin", "korean", "spanish")
SPEAKERS, NATIVES = 16, 20  # at most, of a group
LIMIT, COMMONEST = 20, 10


def heard(items: Sequence[Transcribed], bench: Bench) -> Sample:
    results = zip(items, bench.results([item.recording for item in items]), strict=True)
    return heard_sample(replace(result, speaker=item.speaker) for item, result in results if result)


def change_of(case: Case) -> tuple[tuple[str, ...], ...]:
    return case.word.phones[case.change.start : case.change.end], case.change.phones


def main(data: Path, model: str | None = None, cache: Path | None = None) -> None:
    bench, dictionary = Bench(Options(NO_L1, model=model), cache), Dictionary()
    plugins, items = bench.pipeline.plugins, Data(data).archive
    natives = heard([item for item in items if item.is_us_native][:NATIVES], bench)
    for group in GROUPS:
        own = [item for item in items if item.l1 == group][:SPEAKERS]
        drafted = suggest(heard(own, bench), LIMIT, natives)
        rules = [parse_rule(rule) for error in drafted for rule in error.rules]
        cases = transcribed_sample(own, dictionary).cases
        named = [case for case in cases if any(case.change in rule.apply(case.word) for rule in rules)]
        commonest = {change for change, _ in Counter(map(change_of, cases)).most_common(COMMONEST)}
        line = f"{group}, {len(own)} speakers: {len(drafted)} errors name {len(named) / len(cases):.0%} of the cases"
        line += f" and {len(commonest & set(map(change_of, named)))} of the {COMMONEST} commonest changes"
        if (l1 := plugins.pack_for(group)) != NO_L1:
            errors = plugins.pack(l1).errors
            made, found = (
                [error for error in errors if any(case.change in error_variants(error, case.word) for case in some)]
                for some in (cases, named)
            )
            line += f"; they recover {len(found)} of the {len(made)} errors of {l1} that were transcribed"
        print(line)


if __name__ == "__main__":
    typer.run(main)
