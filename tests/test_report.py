"""One result in the terminal, on a page and as a TextGrid."""

import re
from dataclasses import replace
from functools import cache

import pytest
from conftest import ROOT
from courses import MARKUP, text_of
from factories import deaf_pipeline, make_result
from praatio import textgrid

from capl.core.result import Comment, Ending, Fluency, Pause, Prosody, Reason, SiteResult, Span
from capl.report import marks, terminal
from capl.report.marks import marked_letters, running_text
from capl.report.pages import learner_page, make_take
from capl.report.textgrid import to_textgrid
from capl.report.wording import Wording


def with_word(result, index, **fields):
    words = list(result.words)
    words[index] = replace(words[index], **fields)
    return replace(result, words=tuple(words))


@cache
def full_result():
    """Each kind of finding at once, whatever the models would make of it."""
    result = make_result("The light is near the banana tree.", {0: "D AH", 1: "R AY T"})
    the, light, _, near, article, banana, tree = result.words
    slight = SiteResult("other", "DH", "D", 0.9, 0, the.start, the.end, "slight")
    serious = SiteResult("ja.r-l", "L", "R", 0.9, 0, light.start, light.end, "serious", "right", None, 4, 5)
    stress = SiteResult("stress", "AE", "AE", 0.9, 3, banana.start, banana.end, "serious", stressed=1)
    result = with_word(result, 0, errors=(slight,))
    result = with_word(result, 1, errors=(replace(slight, phone=2, expected="T"), serious))
    result = with_word(result, 2, intelligibility=0.3, reasons=(Reason("rare"),))
    result = with_word(result, 3, status="replaced", errors=())
    result = with_word(result, 5, errors=(stress,))
    fluency = Fluency(61.0, 112.0, (Pause(4, article.end - 0.02, banana.start, True),), words=7, seconds=3.75)
    prosody = Prosody(72.0, 6.5, endings=(Ending(6, "rise", 4.0),), comments=(Comment("should_fall", 0, 6),))
    return replace(result, fluency=fluency, prosody=prosody)


def page_of(result, language="en", **values):
    pipeline = deaf_pipeline()
    return learner_page([make_take(result, None)], pipeline.diagnoser, Wording(pipeline.pack, language), **values)


def printed(result, language="en"):
    shown = terminal.assessment_text(result, Wording(deaf_pipeline().pack, language))
    return " ".join(terminal.render(shown, colour=False).split())


both = pytest.mark.parametrize("show", [printed, lambda *given: text_of(page_of(*given))], ids=["terminal", "page"])


@both
def test_every_finding_is_worded(show):
    shown = show(full_result())
    for sentence in (
        "/l/ said as /ɹ/",
        "Altogether it sounds like “ride”.",
        "say ba·NA·na, not BA·na·na",
        "another word was said",
        "is a rare word",
        "‖",
        "Say “the banana” without a break.",
        "Let your voice fall at the end of “… near the banana tree”.",
        "112 words a minute",
    ):
        assert sentence in shown
    assert re.search("Fluency:? 61 / 100 Intonation:? 72 / 100", shown)
    assert shown.index("/l/ said as") < shown.index("/t/ said as"), "a word's serious error comes first"


@both
def test_japanese_has_no_english_sentence(show):
    shown = show(full_result(), "ja")
    for own in ("The light is near the banana tree", "near the banana tree"):
        shown = shown.replace(own, "")
    assert "BA·na·na ではなく ba·NA·na" in shown and not re.findall(r"\b(?:[A-Za-z]{2,} ){5}", shown.split("‖")[-1])


@both
def test_completeness_comes_before_the_other_figures(show):
    text = "The old man walked along the road, and then he sat down under a tree to eat his lunch."
    shown = show(make_result(text, dict.fromkeys(range(12, 19), ""), completeness=0.63))
    assert shown.index("Only 63% of the text was read") < re.search(r"Pronunciation (score: )?\d", shown).start()
    assert "No errors were found" not in shown


def test_pauses_in_a_row_make_one_phrase():
    pauses = tuple(Pause(after, 0, 0, after != 2) for after in (0, 2, 4, 4, 5))
    result = replace(full_result(), fluency=Fluency(None, 90.0, pauses))
    assert "Say “The light”, “the banana tree” without a break." in printed(result)


def test_only_serious_errors_are_red_and_only_in_their_letters():
    marks = re.findall(r'<button type="button" class="word ?(.*?)"', page_of(full_result()))
    assert [mark.split()[0] for mark in marks[:4]] == ["slight", "serious", "missable", "replaced"]
    assert marked_letters(full_result().words[1]) == [("l", True), ("ight", False)]


def test_the_five_levels_are_described_with_whose_means():
    result, say = full_result(), Wording(deaf_pipeline().pack)
    shown = text_of(page_of(result))
    assert all(say.level(level) in shown for level in range(1, 6)) and result.intelligibility.source in shown


def test_a_page_can_carry_the_model_voice_for_its_words_to_practise():
    page = page_of(make_result("The light is low.", {1: "R AY T", 3: "R OW"}), voice=lambda word, _: f"data:,{word}")
    buttons = set(re.findall(r'<button type="button" data-say="(.*?)"', page))
    assert {"light", "low", "right"} <= buttons == set(re.findall(r'<audio data-voice="(.*?)"', page))


@pytest.mark.parametrize("offsets", [True, False])
def test_the_text_is_shown_as_it_was_written(offsets):
    text = "“Well—yes,” he said (twice) <3\nto me.\n\nA new\nline & more..."
    words = [word if offsets else replace(word, text_start=None) for word in make_result(text).words]
    pieces = running_text(text, words)
    assert "".join(p.before + p.word.text + p.after + p.gap for p in pieces).strip() == text
    assert [(piece.word.text, piece.breaks) for piece in pieces if piece.breaks] == [("me", 2)]


def test_users_text_stays_text():
    result = replace(full_result(), speaker=MARKUP + "[red]\x1b[2J")
    assert MARKUP not in page_of(result) and MARKUP + "[red] [2J" in printed(result)


def test_the_textgrid_has_stress_pauses_and_intonation(tmp_path):
    (tmp_path / "a.TextGrid").write_text(to_textgrid(full_result()), "utf-8")
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=False)
    labels = {tier.name: [entry.label for entry in tier.entries] for tier in grid.tiers}
    assert list(labels)[:4] == ["words", "phones", "errors", "extra"]
    assert labels["errors"][-1] == "stress: ba·NA·na → BA·na·na (serious)"
    assert labels["syllables"][-4:] == ["ba", "ˈna", "na", "tree"]
    assert (labels["pauses"], labels["intonation"]) == (["misplaced pause"], ["rise; should fall"])


def test_all_wording_is_translated(plugins):
    paths = [path for package in ("report", "review") for path in (ROOT / "capl" / package).rglob("*")]
    sources = [path.read_text("utf-8") for path in paths if path.suffix in (".py", ".html")]
    used = {match[1] for text in sources for match in re.findall(r"""\b(?:say|self)\(\s*(["'])(.+?)\1""", text)}
    japanese = plugins.pack("ja").interface["ja"]
    assert len(used) > 50 and not used - japanese.keys()
    assert [text for text in used if {*re.findall(r"{\w+}", text)} != {*re.findall(r"{\w+}", japanese[text])}] == []


def with_errors(text, *errors, **fields):
    """The first word, with errors given as (phone, heard, probability, severity, makes_word)."""
    result = make_result(text)
    word = result.words[0]
    sites = [
        SiteResult("other", word.phones[at].expected, heard, chance, at, word.start, word.end, severity, makes)
        for at, heard, chance, severity, makes in errors
    ]
    return with_word(result, 0, errors=tuple(sites), heard_ipa=None, **fields)


@both
def test_what_a_word_sounds_like_follows_all_its_errors(show):
    as_r = (0, "R", 0.9, "serious", "right")
    reasons = {"intelligibility": 0.2, "reasons": (Reason("other_word", "other", "right"),)}
    shown = show(with_errors("Light it now.", as_r, (2, "D", 0.9, "serious", "lied"), **reasons))
    assert "Altogether it sounds like “ride”" in shown and "“right”" not in shown and "“lied”" not in shown
    assert "like “" not in show(with_errors("Light it now.", as_r, (2, "ZH", 0.9, "serious", None), **reasons))


def test_a_word_with_a_sure_error_is_not_also_called_more_likely_right():
    sure, doubtful = (with_errors("With it now.", (2, "S", chance, "slight", None)) for chance in (0.9, 0.3))
    assert "more likely right" in text_of(page_of(doubtful))
    pipeline, takes = deaf_pipeline(), [make_take(own, None) for own in (doubtful, sure)]
    shown = text_of(learner_page(takes, pipeline.diagnoser, Wording(pipeline.pack)))
    assert "only slight errors: 1" in shown and "more likely right" not in shown


def test_the_page_gives_the_terminals_rate_for_an_error_with_no_mark():
    result = make_result("The light is very near.", {1: "R AY T"})
    rate = result.error_rates["ja.v-b"]
    assert not rate.errors and f"ja.v-b {marks.percent(rate.rate)}" in printed(result)
    assert f"V and B confused {marks.percent(rate.rate)}" in text_of(page_of(result))


@both
def test_slight_errors_make_no_other_word(show):
    shown = show(with_errors("With it now.", (1, "IY", 0.9, "slight", None), (2, "D", 0.9, "slight", None)))
    assert "/ɪ/ said as /i/" in shown and "weed" not in shown


@both
def test_a_possible_error_only_may_make_another_word(show):
    assert "it may sound like “right”" in show(with_errors("Light it now.", (0, "R", 0.35, "serious", "right")))


@both
def test_a_clear_word_is_not_blamed_whatever_its_word_model_said(show):
    shown = show(with_errors("Scoop it.", score=99, intelligibility=0.2, reasons=(Reason("similar", None, "coop"),)))
    assert "“coop”" not in shown and "20% of" not in shown and "not said clearly" not in shown


@pytest.mark.parametrize(("share", "said"), [(0.499, "45%"), (0.5, "50%"), (0.01, "5%")])
def test_a_marked_word_is_missed_by_most(share, said):
    result = with_errors("Light it now.", (2, "D", 0.9, "slight", None), intelligibility=share)
    shown = text_of(page_of(result))
    assert f"About {said} of listeners" in shown and ("only slight errors" in shown) == (share >= 0.5)


def test_a_serious_error_is_not_called_harmless():
    def panel(severity):
        result = with_errors("Light it now.", (0, "R", 0.9, severity, None), intelligibility=0.99)
        return text_of(re.search("<template>(.*?)</template>", page_of(result), re.S)[1])

    assert "Nearly all listeners" in panel("slight")
    assert "Nearly all listeners" not in panel("serious") and "Listeners will notice it" in panel("serious")


def test_a_mark_that_is_more_likely_wrong_than_right_is_shown_as_doubtful():
    result = with_errors("Light it now.", (0, "R", 0.35, "serious", None))
    page = page_of(result)
    assert 'class="word doubtful"' in page and "serious error" not in text_of(page) + printed(result)
    assert "perhaps /l/ said as /ɹ/" in text_of(page) and "? perhaps /l/ said as /ɹ/" in printed(result)
    assert "l → ɹ (serious, doubtful)" in to_textgrid(result)


@both
def test_a_word_that_the_recording_lost_and_the_graded_part_are_explained(show):
    result = with_word(make_result("The light is low."), 3, status="unheard", start=None, end=None, score=None)
    first, last = result.words[0].start, result.words[2].end
    shown = show(replace(result, ungraded=(Span(0, 0.3),), extra=(Span(0, 0.3),)))
    assert "cuts off or drops out here" in shown and "skipped" not in shown
    assert f"The graded part: {first:.1f}–{last:.1f} s." in shown and "not in the text" not in shown
    assert "Only the lines of Ann were graded." in show(replace(result, role="Ann"))


@both
def test_the_accent_and_a_neutral_pack_are_named(show):
    assert "Reference accent: US English" in show(full_result())
    shown = show(replace(full_result(), accent="gb", l1="none"))
    assert "Reference accent: British English" in shown and "No first language was assumed" in shown


def test_a_figure_is_rounded_in_one_way():
    level = replace(full_result().intelligibility, posterior=(0, 0, 0, 0.001, 0.999), low=5, high=5)
    say = Wording(deaf_pipeline().pack)
    assert f"{marks.chances(level.posterior)[4]}%" in say.certainty(level)
    assert [*map(marks.shown, (72.5, 73.5)), marks.shown(3.45, "level")] == ["73", "74", "3.5"]
    assert say.level(3.45) == say.level(3.5)


def test_a_contraction_that_was_read_as_two_words_is_not_shown_as_two_syllables():
    result = make_result("They're here now", {0: "DH EY AA R"})
    panel = text_of(re.search("<template>(.*?)</template>", page_of(result), re.S)[1])
    assert "read as two words" in panel and "." not in panel.partition("Expected")[0]
