"""Errors, statuses and scores, from the phones that we pretend were said."""

from dataclasses import replace

import numpy as np
import pytest
from factories import deaf_pipeline, make_reading, make_result

from capl import CaplError
from capl.analysis.sounds.analysis import POOR_ROOM, SoundAnalysis
from capl.analysis.sounds.changes import CONTEXTS, list_changes
from capl.core.phones import LABEL_OF

SENTENCE = "Please bring the yellow basket from my little garden before dinner"


def errors(word):
    return [(error.expected, error.heard) for error in word.errors]


@pytest.mark.parametrize(
    ("text", "index", "said", "severity", "makes_word"),
    [
        ("turn on the light", 3, "R AY T", "serious", "right"),
        ("turn on the light", 2, "D AH", "slight", None),
        ("a yellow lemon", 2, "R EH M AH N", "serious", None),
        ("my new desk", 2, "D EH S K UW", "serious", None),
        ("I think so", 1, "S IH NG K", "serious", "sink"),
        ("one thousand men", 1, "S AW Z AH N D", "slight", None),
    ],
)
def test_severity(text, index, said, severity, makes_word):
    (error,) = make_result(text, {index: said}).words[index].errors
    assert (error.severity, error.makes_word) == (severity, makes_word)


@pytest.mark.parametrize(
    ("text", "index", "said", "added"),
    [
        ("I play the game", 1, "P L EY Z", "Z"),
        ("I play the game", 3, "G EY M Z", "Z"),
        ("a knife here", 1, "K N AY F", "K"),
    ],
)
def test_a_consonant_added_at_a_words_edge_is_its_error(text, index, said, added):
    result = make_result(text, {index: said})
    assert [errors(word) for word in result.words if word.errors] == [[(None, added)]]
    assert result.words[index].status == "read" and result.words[index].score < 75 and not result.extra


def test_an_unrelated_word_is_replaced_and_counts_toward_nothing():
    result, skipped = make_result(SENTENCE, {4: "CH IH M N IY"}), make_result(SENTENCE, {4: ""})
    word = result.words[4]
    assert word.status == "replaced" and word.score <= 30 and not word.errors
    assert result.error_rates["other"] == skipped.error_rates["other"]
    assert result.completeness == skipped.completeness == pytest.approx(10 / 11, abs=0.001)


@pytest.mark.parametrize("said", ["K AE S K AH T", "G AE S P AH T", "B AA S UW K EH T OW"])
def test_a_word_that_rules_or_two_changes_explain_stays_read(said):
    word = make_result(SENTENCE, {4: said}).words[4]
    assert word.status == "read" and word.errors


def with_canonical(reading, log_probs):
    return deaf_pipeline().align(reading, replace(reading.emissions, canonical=log_probs))


def test_a_word_that_the_canonical_head_recognises_is_not_replaced():
    reading = make_reading(SENTENCE, {4: "CH IH M N IY L"})
    forgiven = with_canonical(reading, make_reading(SENTENCE).emissions.log_probs)
    unrelated, accented = (deaf_pipeline().analyse(own).words[4] for own in (reading, forgiven))
    assert (unrelated.status, accented.status) == ("replaced", "read")


def test_each_head_is_weighed_within_its_own_bounds():
    reading = make_reading(SENTENCE)
    late = with_canonical(reading, np.roll(reading.emissions.log_probs, 7, axis=0))
    assert all(part.canonical.strongest_unnamed.max() < 0 for part in late.alignment.spoken)


def test_melons_said_as_lemons():
    said = {0: "L EH M AH N Z", 1: "G R OW", 3: "T R IY Z"}
    result = make_result("Melons glow on cheese", said)
    assert all(result.words[index].score < 75 for index in said) and result.score < 70


def test_a_reader_who_stops_is_told_so():
    text = deaf_pipeline().pack.passage
    with pytest.raises(CaplError, match="stops after 3") as refusal:
        make_result(text, dict.fromkeys(range(3, 1000), ""))
    assert refusal.value.code == "stopped_early"


def test_two_thirds_skipped_shows_in_completeness_and_score():
    result = make_result(f"{SENTENCE}. " * 3, dict.fromkeys(range(11, 33), ""))
    assert result.completeness == pytest.approx(1 / 3, abs=0.01) and result.score < 34


def test_a_reader_who_leaves_out_the_middle_keeps_the_end():
    text = deaf_pipeline().pack.passage
    words = make_result(text, dict.fromkeys(range(30, 130), "")).words
    assert {word.status for word in (*words[:25], *words[-25:])} == {"read"}


def test_a_label_may_be_read_or_not():
    text = "Teacher: Open the window.\nStudent: Close the door."
    unread, read = make_result(text, {0: "", 4: ""}), make_result(text)
    assert [word.status for word in unread.words].count("unspoken") == 2
    assert {word.status for word in read.words} == {"read"}
    assert unread.completeness == read.completeness == 1


def log_odds_of(reading, context, said):
    changes = list_changes(reading.alignment.spoken)
    calibration = deaf_pipeline().analysis(SoundAnalysis).calibration
    rows = (changes.context[changes.place] == CONTEXTS.index(context)) & (changes.said == LABEL_OF[said])
    return calibration.log_odds(changes, reading.conditions)[rows]


def test_the_same_error_in_other_words_makes_a_site_likelier():
    text = "red " + "rice rain road room rug " * 6
    habit = {index: "L " + word for index, word in enumerate(["AY S", "EY N", "OW D", "UW M", "AH G"] * 6, 1)}
    alone, habitual = (log_odds_of(make_reading(text, said), "R onset", "L")[0] for said in ({}, habit))
    assert habitual > alone + 1


def test_a_worse_room_demands_more_evidence_and_then_is_refused():
    reading = make_reading("turn on the light", {3: "R AY T"})

    def in_room(noise, echo):
        return replace(reading, emissions=replace(reading.emissions, room=reading.emissions.room + (noise, echo, 0)))

    assert log_odds_of(in_room(0.9, 0), "L onset", "R") < log_odds_of(reading, "L onset", "R")
    assert deaf_pipeline().analyse(in_room(0.9, 0)).notes == (POOR_ROOM,) and not deaf_pipeline().analyse(reading).notes
    assert POOR_ROOM in deaf_pipeline().pack.interface["ja"]
    for room, code in (((1.6, 0), "audio_noisy"), ((0, 1.6), "audio_echo")):
        with pytest.raises(CaplError) as refusal:
            deaf_pipeline().analyse(in_room(*room))
        assert refusal.value.code == code


@pytest.mark.parametrize(
    ("text", "said", "change"),
    [("took", "K UH K", ("T", "K")), ("tray", "T R EY N", (None, "N")), ("dad", "M AE D", ("D", "M"))],
)
def test_one_clear_and_rare_change_is_marked_in_a_long_faultless_reading(text, said, change):
    result = make_result(f"{SENTENCE}. " * 6 + f"The {text} is here", {67: said})
    assert [errors(word) for word in result.words if word.errors] == [[change]]
    (error,) = result.words[67].errors
    assert error.sure and error.identified and error.severity == "serious"


def test_a_sound_that_nobody_would_say_is_marked_and_not_named():
    word = make_result("we talked about the basket", {4: "B AE S AA AH T"}).words[4]
    (error,) = word.errors
    assert (error.expected, error.identified, error.makes_word) == ("K", False, None) and error.heard != "AA"
    assert "?" in word.heard_ipa and "AA" not in [own.phone for own in word.phones[3].alternatives]


def test_each_phone_lists_its_likeliest_sounds():
    wrong, right, _ = make_result("turn on the light", {3: "R AY T"}).words[3].phones
    assert [own.alternatives[0].phone for own in (wrong, right)] == ["R", "AY"]
    shares = [own.probability for own in wrong.alternatives]
    assert shares == sorted(shares, reverse=True) and 0.5 < sum(shares) <= 1.002


def test_a_phone_that_is_heard_has_a_duration():
    reading = make_reading("a yellow basket")
    spans = reading.alignment.spoken[2].spans
    spans[5:7] = spans[6, 1]  # the aligner gives the S no time
    spans[3, 1] = spans[4] = spans[5, 0]
    word = deaf_pipeline().analyse(reading).words[2]
    edges = [time for phone in word.phones for time in (phone.start, phone.end)]
    assert all(phone.heard and phone.start < phone.end for phone in word.phones)
    assert [word.start, *edges, word.end] == sorted([word.start, *edges, word.end])


@pytest.mark.parametrize(
    ("text", "said", "name"),
    [
        ("cold", "K OW UW D", "l-vowel"),
        ("milk", "M IH K", "l-vowel"),
        ("lazy", "L EY TH IY", "z-s"),
        ("zoo", "S UW", "z-s"),
        ("those", "T OW Z", "dh-d"),
        ("lemon", "D EH M AH N", "r-l"),
        ("west", "V EH S T", "w-v"),
    ],
)
def test_ordinary_japanese_errors_have_a_name(text, said, name):
    assert [error.type for error in make_result(f"say {text} now", {1: said}).words[1].errors] == [f"ja.{name}"]
