"""Counts the errors and the sites of each type, and estimates how often the speaker makes each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from capl.alignment.reading import AlignedReading
from capl.analysis.habits import USUAL, count_evidence, estimated
from capl.analysis.setup import Analysis
from capl.core.result import Assessment, Rate, SiteResult, WordResult
from capl.packs.pack import OTHER


class RateAnalysis(Analysis):
    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        return replace(result, error_rates=rates_of(result.words, self.setup.pack.types))


def rates_of(words: Sequence[WordResult], types: Sequence[str]) -> dict[str, Rate]:
    sites = [site for word in words if word.counts_toward_rates for site in word.sites]
    by_type: dict[str, list[SiteResult]] = defaultdict(list)
    for site in sites:
        by_type[site.type].append(site)
    usual = {name: round(sum(s.prior or USUAL for s in own) / len(own), 4) for name, own in by_type.items()}
    evidence: dict[str, dict[int, float]] = defaultdict(dict)
    for (name, whole), count in sorted(count_evidence(sites, usual).items()):
        evidence[name][whole] = count
    errors = Counter(site.type for site in sites if site.severity)
    expected = {name: round(sum((site.probability for site in by_type[name]), 0.0), 3) for name in types}
    # `other` is many unrelated changes and no one habit, so its doubtful sites must not raise each other.
    by_sound = {name: None if name == OTHER else evidence[name] for name in types}
    return estimated(
        {
            name: Rate(errors[name], len(by_type[name]), expected[name], usual=usual.get(name), evidence=by_sound[name])
            for name in types
        }
    )
