"""The shipped level models on readings and counts that are made up, and so known."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import TEN
from factories import deaf_pipeline, make_result

import capl
from capl.analysis.level.model import LevelModel
from capl.analysis.level.tally import Tally
from capl.analysis.level.wording import LEVEL_DESCRIPTIONS, OWN_SOURCE
from capl.analysis.rates import rates_of
from capl.core.result import (
    Assessment,
    Fluency,
    PhoneResult,
    Prosody,
    Rate,
    RecordingConditions,
    SiteResult,
    WordResult,
)
from capl.models.folder import DEFAULT_FOLDER, LEVELS
from capl.packs.sites import usual_forms
from capl.report.wording import Wording
from capl.text.words import read_words
from capl.voices.accents import _COMMON, _OCCASIONAL, Accent

PACKS = ("ja", "zh", "ko", "es")
TEXT = "The red light is very bright today, so we walk back home."


def passage_counts(rates, l1="ja", times=1):
    """These shares of the sites in the pack's passage are wrong."""
    pipeline = deaf_pipeline(l1)
    words = read_words(pipeline.pack.passage, pipeline.dictionary)
    forms = [form for own in usual_forms(words, pipeline.finder) for form in own] * times
    sites = Counter(site.type for form in forms for site in form.sites)
    sites["other"] = sum(len(form.pronunciation.phones) for form in forms)
    return {name: Rate(round(rates.get(name, 0) * sites[name]), sites[name]) for name in pipeline.pack.types}


def level_of(rates, l1="ja", times=1):
    return deaf_pipeline(l1).diagnoser.level(Tally().add_words(passage_counts(rates, l1, times), ()))


def word(text="word", score=100.0, errors=(), status="read", phone_scores=(100.0,) * 4):
    phones = tuple(PhoneResult("T", "T", 0, 1, own) for own in phone_scores)
    return WordResult(text, status, 0, 1, score, None, phones, tuple(errors))


def flagged(name, probability=0.99, severity="serious"):
    return word(name, None, [SiteResult(name, "T", "D", probability, 0, 0, 1, severity)], phone_scores=())


def result_of(words, sites, **fields):
    errors = Counter(error.type for own in words if own.counts_toward_rates for error in own.errors)
    rates = {name: Rate(errors[name], count) for name, count in sites.items()}
    return Assessment(text="", duration=1, l1="ja", recognizer="", words=tuple(words), error_rates=rates, **fields)


def summary_of(*results):
    (summary,) = deaf_pipeline().pool(results)
    return summary


def ranked(words, sites):
    all_sites = {name: rate.sites for name, rate in passage_counts({}).items()} | sites
    return [priority.type for priority in summary_of(result_of(words, all_sites)).priorities]


@pytest.mark.parametrize("times", [1, 5])
def test_constructed_counts(times):
    types = [error.type for error in deaf_pipeline().pack.errors]
    named = dict.fromkeys(types, 0.6 / len(types))
    other, with_named = (level_of({"other": 0.3} | more, times=times).score for more in ({}, named))
    assert level_of({}, times=times).score >= 4.7
    assert 3.3 <= level_of({"ja.r-l": 1}, times=times).score <= 4.3
    assert other - 0.6 <= with_named <= other <= 3.0
    assert level_of(dict.fromkeys(TEN, 1), times=times).score <= 1.5


@pytest.mark.parametrize("share", [0, 0.15, 0.4])
def test_every_pack_gives_one_reading_about_the_same_level(share):
    """The errors are those of an invented accent, which no pack and no level model knows."""
    text = " ".join(deaf_pipeline().pack.passage.split()[:60])
    rules = (*_COMMON, *_OCCASIONAL)[:40]
    accent, rng = Accent(tuple((rule, share) for rule in rules), share, 0), np.random.default_rng(0)
    spoken = [accent.say(word.usual[0], False, rng) for word in read_words(text, deaf_pipeline().dictionary)]
    said = {index: " ".join(symbol.rstrip("012") for symbol in own) for index, own in enumerate(spoken)}
    levels = [make_result(text, said, l1).intelligibility.score for l1 in (*PACKS, "none")]
    assert np.ptp(levels) < 0.5 and (share or min(levels) > 4.5) and (share < 0.4 or max(levels) < 4.5)


def long_reading(score):
    """600 words, of which as many have a serious error as it takes to reach this mean score."""
    wrong = round(600 * (97 - score) / (97 - 50))
    error = SiteResult("other", "T", "D", 0.9, 0, 0, 1, "serious")
    bad = word(score=50.0, errors=[error], phone_scores=(20.0, 80.0, 90.0, 99.0))
    good = word(score=97.0, phone_scores=(96.0, 99.0, 99.0, 99.0))
    return summary_of(result_of([bad] * wrong + [good] * (600 - wrong), {"other": 2400})).intelligibility


def test_long_readings_with_different_scores_get_different_levels_and_honest_doubt():
    levels = [long_reading(score) for score in (68, 74, 79, 85)]
    assert (np.diff([level.score for level in levels]) > 0.05).all() and levels[-1].score - levels[0].score > 0.4
    assert all(max(level.posterior) < 0.9 and level.low < level.high for level in levels)


def test_lower_scores_lower_the_level_with_no_error_flagged():
    clear, blurred = word(), word(score=80.0, phone_scores=(85.0,) * 4)
    first, second = (summary_of(result_of([own] * 80, {"other": 320})).intelligibility for own in (clear, blurred))
    assert first.score >= 4.7 and second.score < first.score - 0.3
    assert first.description == LEVEL_DESCRIPTIONS[4]


def test_poor_conditions_widen_the_doubt_and_leave_the_level():
    result = result_of([word(score=85.0, phone_scores=(90.0, 99.0))] * 80, {"other": 320})
    noisy = replace(result, conditions=RecordingConditions(0.9, 0.9, False, True))
    clean, poor = (summary_of(own).intelligibility for own in (result, noisy))
    assert poor.score == clean.score and poor.margin > 1.3 * clean.margin
    assert np.dot(poor.posterior, np.arange(1, 6) ** 2) > np.dot(clean.posterior, np.arange(1, 6) ** 2) + 0.01
    assert summary_of(result, result).intelligibility.margin == pytest.approx(clean.margin / 2**0.5, abs=0.002)


def test_errors_too_faint_to_flag_count_as_far_as_they_are_expected():
    diagnoser = replace(deaf_pipeline().diagnoser, model=replace(deaf_pipeline().diagnoser.model, expected=True))
    flags, faint = (Tally().add_words({"other": rate}, ()) for rate in (Rate(60, 300, 60.0), Rate(0, 300, 60.0)))
    flags.has_expected = True  # with no words beside them, its 60 errors pass for counts that someone corrected
    assert diagnoser.level(faint) == diagnoser.level(flags)
    assert diagnoser.summary(None, faint).error_rates["other"].expected == 60
    from_a_table = replace(diagnoser, model=replace(diagnoser.model, expected=False))
    assert from_a_table.level(faint).score > from_a_table.level(flags).score + 0.5


def test_pronunciation_is_pooled_over_the_words_that_were_read():
    part = result_of([word()] * 10 + [word(score=None, status="skipped")] * 30, {}, score=20.0, pronunciation=80.0)
    whole = result_of([word()] * 30, {}, score=60.0, pronunciation=60.0)
    assert summary_of(part, whole).pronunciation == 65
    assert summary_of(replace(part, pronunciation=None), whole).pronunciation == 65  # as 0.2.0 stored it


def test_scores_do_not_count_beside_counts_that_were_replaced():
    edited = replace(result_of([word()] * 150, {}), error_rates=passage_counts({"other": 0.3}))
    assert summary_of(edited).intelligibility.score == level_of({"other": 0.3}).score


def summary_of_sites(sites):
    """`sites` has, for each type, the probability of each of its sites. Those from 0.3 are marked."""
    words = [
        replace(own := flagged(name, share, "slight"), sites=own.errors, errors=own.errors * (share >= 0.3))
        for name, shares in sites.items()
        for share in shares
    ]
    words = [own if own.errors else replace(own, sites=(replace(own.sites[0], severity=None),)) for own in words]
    rates = rates_of(words, deaf_pipeline().pack.types)
    return summary_of(replace(result_of(words, {}), error_rates=rates))


def first(sites):
    return [priority.type for priority in summary_of_sites(sites).priorities]


@pytest.mark.parametrize(("r_l_sites", "f_h_sites"), [(60, 2), (150, 10), (400, 4)])
def test_many_sure_errors_outrank_two_doubtful_ones(r_l_sites, f_h_sites):
    r_l, f_h = [0.99] * (r_l_sites // 3), [0.6] * 2 + [0.01] * (f_h_sites - 2)
    assert first({"ja.r-l": r_l + [0.005] * (r_l_sites - len(r_l)), "ja.f-h": f_h})[0] == "ja.r-l"


def test_one_error_at_one_site_is_no_habit_beside_thirty_at_a_hundred():
    assert ranked([flagged("ja.r-l")] * 30 + [flagged("ja.f-h")], {"ja.r-l": 100, "ja.f-h": 1}) == ["ja.r-l"]


def test_marks_that_are_each_more_likely_right_make_no_priority():
    assert first({"ja.dh-d": [0.33] * 4 + [0.01]}) == []


def test_a_dropped_r_comes_after_an_error_that_loses_words():
    words = [flagged("ja.r-deletion")] * 20 + [flagged("ja.r-l")] * 3 + [flagged("ja.dh-d", severity="slight")] * 3
    assert ranked(words, {"ja.r-deletion": 20, "ja.r-l": 20, "ja.dh-d": 20}) == ["ja.r-l", "ja.dh-d", "ja.r-deletion"]


def test_a_quarter_of_r_and_l_wrong_comes_before_slight_habits_and_slips():
    words = [flagged("ja.r-l", 0.9)] * 15 + [flagged("ja.dh-d", 0.8, "slight")] * 9 + [flagged("ja.ch-sh")]
    words += [flagged("ja.tense-lax", 0.7, "slight")] * 12
    assert ranked(words, {"ja.r-l": 60, "ja.ch-sh": 2})[0] == "ja.r-l"


def test_saying_every_v_as_b_is_a_priority_though_every_b_is_right():
    assert "ja.v-b" in ranked([flagged("ja.v-b", severity="slight")] * 3, {"ja.v-b": 13})


def test_a_sure_and_frequent_error_has_the_papers_priority():
    (priority,) = summary_of(result_of([flagged("ja.r-l", 1)] * 400, {"ja.r-l": 1000, "other": 9000})).priorities
    assert priority.priority == pytest.approx(0.4 - priority.expected_rate, rel=0.1)


@pytest.mark.parametrize("l1", PACKS)
def test_stress_is_a_priority_under_every_pack_and_no_wrong_sound(l1):
    result = result_of([flagged("stress")] * 6 + [flagged("other")], {"stress": 10, "other": 300})
    (priority,) = deaf_pipeline(l1).pool([result])[0].priorities
    assert (priority.type, priority.pairs) == ("stress", ()) and priority.advice and priority.expected_rate
    assert Tally().add(result).counts(["all"])[0] == [1]


def test_a_priority_has_the_learners_words_and_pairs():
    priority = make_result(TEXT, {1: "L EH D", 2: "R AY T"}).priorities[0]
    assert (priority.type, priority.words) == ("ja.r-l", ("light", "red")) and ("light", "right") in priority.pairs


def test_no_level_where_most_of_the_text_was_skipped():
    def level(read):
        return summary_of(result_of([word()] * read + [word(status="skipped")] * (90 - read), {"other": 4 * read}))

    assert level(30).intelligibility is None and level(30).completeness == 0.333
    assert level(60).intelligibility.partial and level(60).intelligibility.needs_more_reading
    assert not level(88).intelligibility.partial
    assert make_result(TEXT, dict.fromkeys(range(4, 12), "")).intelligibility is None


def test_only_words_that_count_toward_rates_count():
    clean = [word()] * 90
    odd = [replace(flagged("ja.r-l"), score=5.0, guessed=True), word(score=10.0, status="replaced")]
    before, after = (summary_of(result_of(words, {"other": 360, "ja.r-l": 20})) for words in (clean, clean + odd))
    assert after.intelligibility == before.intelligibility and after.priorities == ()
    assert summary_of(result_of(odd[:1], {"other": 0})).intelligibility is None


def test_a_stored_result_gives_the_same_level_and_priorities():
    result = make_result(TEXT, {1: "L EH D", 4: "B EH R IY"})
    summary = summary_of(capl.Assessment.from_dict(result.to_dict()))
    assert (summary.intelligibility, summary.priorities) == (result.intelligibility, result.priorities)


def test_delivery_is_pooled_by_words_and_time():
    slow = {"fluency": Fluency(40, 60, (), words=10, seconds=10), "prosody": Prosody(50, 3), "completeness": 0.5}
    quick = {"fluency": Fluency(80, 180, (), words=30, seconds=10), "prosody": Prosody(None, None), "completeness": 1}
    summary = summary_of(result_of([word()] * 20, {}, **slow), result_of([word()] * 30, {}, **quick))
    assert (summary.fluency, summary.prosody, summary.words_per_minute, summary.completeness) == (70, 50, 120, 0.8)
    assert summary_of(result_of([word()], {})).fluency is None


def test_each_pack_has_its_own_means_and_their_wording_is_translated():
    models = {l1: deaf_pipeline(l1).diagnoser.model for l1 in PACKS}
    assert all(model.l1 == l1 and model.source for l1, model in models.items())
    general = LevelModel.load(DEFAULT_FOLDER / LEVELS)
    japanese = deaf_pipeline().pack.interface["ja"]
    assert {*LEVEL_DESCRIPTIONS, OWN_SOURCE, general.source, models["ja"].source} <= japanese.keys()


@pytest.mark.parametrize("accent", ["us", "gb"])
def test_a_japanese_page_has_every_packs_advice_in_japanese(plugins, accent):
    packs = [pack.for_accent(plugins.accent(accent)) for pack in plugins.packs.values()]
    say = Wording(packs[0], "ja", accent, packs)
    texts = [text(name) for pack in packs for name in pack.types for text in (say.title, say.advice)]
    assert [text for text in texts if text.isascii()] == []
