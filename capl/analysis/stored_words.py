"""What a stored result's words still tell, with no audio: their pronunciations, and their part in its figures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from capl.analysis.habits import count_evidence, estimated
from capl.core.result import Assessment, Rate, SiteResult, WordResult
from capl.text.accents import Accent, built_in_accents, us_accent
from capl.text.notation import ipa
from capl.text.pronunciation import Pronunciation


def accent_named(code: str) -> Accent:
    """A plugin's accent is written as the US one where the plugin is not at hand."""
    return built_in_accents().get(code) or us_accent()


def pronunciation_of(word: WordResult, accent: str) -> Pronunciation:
    """Several spoken words, as in a number, come as one."""
    phones, stress = zip(*((phone.expected, phone.stress) for phone in word.phones), strict=True)
    return _as_listed(Pronunciation(word.text.lower().replace("’", "'"), phones, stress), word.ipa, accent)


@lru_cache(maxsize=10_000)
def _as_listed(word: Pronunciation, written: str | None, code: str) -> Pronunciation:
    """Phones alone do not tell the British vowels of "hot" and "heart" apart."""
    accent = accent_named(code)
    entries = accent.entries(word.spelling, word.spelling) if accent is not us_accent() else ()
    same = [entry for entry in entries if entry.phones == word.phones]
    return next((entry for entry in same if ipa([entry]) == written), same[0] if same else accent.written(word))


def scored_share(words: Sequence[WordResult]) -> float:
    """Words that were left out earn nothing, so a result's score is this share of what its reading earned."""
    scored = sum(word.score is not None for word in words)
    return scored / (scored + sum(word.status == "skipped" for word in words) or 1)


def pronunciation_score(result: Assessment) -> float | None:
    """Results before release 0.3.0 have only the score, which shrinks with the words that were left out."""
    if result.pronunciation is not None or result.score is None:
        return result.pronunciation
    return round(min(result.score / (scored_share(result.words) or 1), 100), 1)


def completeness_of(words: Sequence[WordResult]) -> float | None:
    to_read = [word for word in words if word.status != "unspoken"]
    return round(sum(word.status == "read" for word in to_read) / len(to_read), 3) if to_read else None


def rates_with(result: Assessment, words: Sequence[WordResult]) -> dict[str, Rate]:
    """The result's rates, had its words been these. Those that differ must have their sites, in both forms.

    A mark changes how many errors there are. Only a word that no longer counts changes the chances of one.
    """
    errors: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    expected: dict[str, float] = defaultdict(float)
    sites: dict[int, list[SiteResult]] = {-1: [], 1: []}  # those that go, and those that come
    for before, after in zip(result.words, words, strict=True):
        for word, sign in ((before, -1), (after, 1)):
            if before is not after and word.counts_toward_rates:
                sites[sign] += word.sites
                errors.update({name: sign * n for name, n in Counter(error.type for error in word.errors).items()})
                for site in word.sites:
                    expected[site.type] += sign * site.probability
        if before.counts_toward_rates and not after.counts_toward_rates:
            lost.update(site.type for site in before.sites)
    usual = {name: rate.usual for name, rate in result.error_rates.items() if rate.usual and rate.evidence is not None}
    evidence = Counter({(name, at): n for name in usual for at, n in (result.error_rates[name].evidence or {}).items()})
    evidence = evidence + count_evidence(sites[1], usual) - count_evidence(sites[-1], usual)
    rates = {
        name: replace(
            rate,
            errors=rate.errors + errors[name],
            sites=max(rate.sites - lost[name], rate.errors + errors[name]),
            expected=None if rate.expected is None else round(max(rate.expected + expected[name], 0), 3),
            evidence={at: n for (own, at), n in sorted(evidence.items()) if own == name} if name in usual else None,
        )
        for name, rate in result.error_rates.items()
    }
    return estimated(rates)
