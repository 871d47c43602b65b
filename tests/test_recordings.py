"""Repeated readings, dialogues and damaged recordings, from the phones that we pretend were said."""

from dataclasses import replace

import numpy as np
import pytest
from factories import blank_embedding, deaf_pipeline

from capl import CaplError
from capl.alignment.roles import roles_of
from capl.analysis.takes import counted_words
from capl.audio.speech import find_speech
from capl.core.emissions import Emissions
from capl.core.frames import FRAME, HOP, RATE, frame_count
from capl.core.phones import LABEL_OF, LABELS
from capl.text.words import read_words

SLOT = 5  # frames for each symbol
PAUSE = ". . . ."
LIGHT, RIGHT = "T ER N AA N DH AH L AY T", "T ER N AA N DH AH R AY T"
DOOR, LOOR = "P L IY Z K L OW Z DH AH D AO R", "P R IY Z K L OW Z DH AH D AO R"
BOTH = "Turn on the light. Please close the door."


def assess(text, *stretches, role=None, edges=(".", "."), talker=0.0, sureness=16):
    """Each symbol is a phone, "." for the room's own quiet, or "_" for digital silence."""
    symbols = " ".join([edges[0], f" {PAUSE} ".join(stretches), edges[1]]).split()
    levels = np.repeat([{".": (0, 1), "_": (0, 0)}.get(symbol, (1, 1)) for symbol in symbols], SLOT * HOP, axis=0).T
    hum, hiss = np.sin(np.arange(levels.shape[1]) * 0.06), np.random.default_rng(0).normal(0, 0.01, levels.shape[1])
    samples = (0.2 * (levels[0] * (hum + 10 * hiss) + levels[1] * hiss)).astype(np.float32)
    prepared = deaf_pipeline().prepare(samples, text, role=role)

    labels = np.zeros(frame_count(len(prepared.speech.samples)), int)
    times = [prepared.speech.original_time(frame * FRAME) for frame in range(len(labels))]
    for slot, symbol in enumerate(symbols):
        if symbol in LABEL_OF:
            labels[np.searchsorted(times, (SLOT * slot + 1.5) * FRAME)] = LABEL_OF[symbol]
    log_probs = np.where(labels[:, None] == np.arange(len(LABELS)), 0, -sureness).astype(np.float32)
    embedding, room = blank_embedding(len(labels)), np.tile([0, 0, talker], (len(labels), 1))
    return deaf_pipeline().finish(prepared, Emissions(log_probs, log_probs, embedding, room))


def blamed(result):
    return [word.text for word in result.words if word.errors]


def having(result, status):
    return [word.text for word in result.words if word.status == status]


def refusal(*arguments, **options):
    with pytest.raises(CaplError) as caught:
        assess(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize(
    ("stretches", "wrong", "others"),
    [
        ((LIGHT, DOOR, RIGHT, LOOR), ["light", "Please"], 1),
        ((RIGHT, LOOR, LIGHT, DOOR), [], 1),
        ((LIGHT, RIGHT, DOOR, LOOR), ["light", "Please"], 2),
        ((RIGHT, DOOR, DOOR, LOOR), ["light", "Please"], 1),
        ((RIGHT, LOOR, LIGHT), ["light", "Please"], 1),  # a fresh start that was given up
    ],
)
def test_the_last_whole_reading_of_each_sentence_is_graded(stretches, wrong, others):
    result = assess(BOTH, *stretches)
    assert (blamed(result), result.completeness, len(result.ungraded)) == (wrong, 1, others)
    assert result.extra == result.ungraded and result.fluency.repeats == 0


def test_going_back_to_one_sentence_leaves_the_later_ones_as_read():
    window, book = "OW P AH N DH AH W IH N D OW", "R IY D Y AO R B UH K N AW"
    result = assess(f"{BOTH} Open the window. Read your book now.", LIGHT, DOOR, window, LIGHT, book)
    assert result.completeness == 1 and len(result.ungraded) == 1


def test_a_word_after_its_model_keeps_its_own_time():
    (word,) = assess("light", "L AY T", "R AY T").words
    assert word.errors and word.start == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("after", ["T ER N AA N", "OW K EY AY AE M F IH N IH SH T"])
def test_half_a_sentence_or_an_aside_is_no_reading(after):
    result = assess("Turn on the light.", RIGHT, after)
    assert blamed(result) == ["light"] and not result.ungraded and result.extra


def test_a_sentence_that_the_text_has_twice_is_graded_twice():
    result = assess("Turn on the light. Turn on the light.", LIGHT, "AH M", RIGHT)
    assert (blamed(result), result.completeness, result.ungraded) == (["light"], 1, ())


DIALOGUE = "Ken: Turn on the light.\nMrs. Brown (smiling): Please close the door.\nKen: Thank you."
THANKS = "TH AE NG K Y UW"


@pytest.mark.parametrize("partner", [(LOOR,), ("HH AH M M AH",), ()])
def test_a_role_is_graded_alone_whatever_the_partner_says(partner):
    result = assess(DIALOGUE, RIGHT, *partner, THANKS, role="ken")
    assert having(result, "read") == ["Turn", "on", "the", "light", "Thank", "you"] and blamed(result) == ["light"]
    assert (result.completeness, result.extra, len(result.ungraded), result.role) == (1, (), 1, "ken")


def test_one_recording_gives_the_other_student_their_own_result():
    result = assess(DIALOGUE, RIGHT, LOOR, THANKS, role="Mrs Brown")
    assert having(result, "read") == ["Please", "close", "the", "door"] and blamed(result) == ["Please"]


def test_the_partners_lines_alone_are_no_reading_of_a_role():
    assert refusal(DIALOGUE, DOOR, role="Ken") in ("other_text", "no_speech")


def test_roles_come_from_the_labels():
    text = "At the shop\n1. A: Hello. B: Hi.\nA and B: Good morning.\nAll: Goodbye."
    assert roles_of(text, read_words(text, deaf_pipeline().dictionary)) == ["A", "B"]
    assert refusal(text, LIGHT, role="C") == refusal("Turn on the light.", LIGHT, role="A") == "unknown_role"


@pytest.mark.parametrize(
    ("said", "edges", "lost"),
    [
        ("T ER N AA N DH AH L", (".", ""), ["light"]),
        ("T ER N AA N DH AH", (".", ""), ["light"]),
        ("ER N AA N DH AH L AY T", ("", "."), ["Turn"]),
        ("T ER N _ _ DH AH L AY T", (". . .", "."), ["on"]),
        ("T ER N AA N DH AH L _ T", (". . .", "."), ["light"]),
    ],
)
def test_a_word_that_the_recording_lost_is_unheard(said, edges, lost):
    result = assess("Turn on the light.", said, edges=edges)
    assert (having(result, "unheard"), blamed(result), having(result, "skipped")) == (lost, [], [])
    assert all(word.score is None for word in result.words if word.status == "unheard")


@pytest.mark.parametrize(("sureness", "lost"), [(5, []), (16, ["light"])])
def test_silence_alone_takes_a_word_only_if_it_is_clearly_changed(sureness, lost):
    result = assess("Turn on the light.", "T ER N AA N DH AH L AY M", edges=(".", ""), sureness=sureness)
    assert having(result, "unheard") == lost


def test_a_consonant_that_the_speaker_dropped_is_still_marked():
    assert blamed(assess("Please close the book.", "P L IY Z K L OW Z DH AH B UH")) == ["book"]


def test_the_words_after_a_cut_are_treated_alike():
    moment = assess(f"{BOTH} Thank you.", LIGHT, "P L IY Z K L", edges=(".", ""))
    assert having(moment, "unheard") == ["close", "the", "door", "Thank", "you"] and not having(moment, "skipped")
    early = assess(f"{BOTH} Open the window and read your book.", LIGHT, "P L IY Z K L", edges=(".", ""))
    assert having(early, "read") == BOTH.replace(".", "").split()[:5] and len(having(early, "skipped")) == 10
    assert early.score < moment.score / 2


def test_a_word_with_an_error_away_from_the_cut_is_graded():
    result = assess("Turn on the lantern.", "T ER N AA N DH AH R AE N T ER N", edges=(".", ""))
    assert blamed(result) == ["lantern"] and not having(result, "unheard")


@pytest.mark.parametrize(("before", "status"), [("_ _ _ _ _ _ .", "unheard"), (". . . . . . .", "skipped")])
def test_a_microphone_that_wakes_between_two_words_excuses_those_before(before, status):
    assert having(assess(BOTH, DOOR, edges=(before, ".")), status) == ["Turn", "on", "the", "light"]


def test_what_is_left_of_a_word_as_the_microphone_wakes_does_not_pass_for_the_first_one():
    result = assess("Thin people went out to play.", "IH N AW T T UW P L EY", edges=("_ " * 8 + ".", "."))
    assert having(result, "unheard") == ["Thin", "people", "went"] and not having(result, "skipped")


def test_what_is_left_of_a_word_does_not_pass_for_several_short_ones():
    result = assess("We want to play a little game.", "W AA T UW AH L IH T AH L G EY M", edges=("_ " * 12 + ".", "."))
    assert having(result, "unheard") == ["We", "want", "to", "play"] and not having(result, "skipped")


def test_one_word_that_is_left_of_a_sentence_earns_no_grade():
    assert refusal("Turn on the lantern.", "AH L AE N T ER N", edges=("_ " * 8, ".")) == "audio_truncated"


def test_steady_noise_is_cut_however_loud_and_a_changing_sound_is_kept_however_faint():
    rng, time = np.random.default_rng(0), np.arange(2 * RATE) / RATE
    voice = np.sin(2 * np.pi * 700 * time) * (np.sin(2 * np.pi * 3 * time) > 0) + rng.normal(0, 0.05, len(time))
    speech = find_speech(np.r_[voice, voice / 200, rng.normal(0, 2, 4 * RATE)].astype(np.float32))
    assert (speech.original_time(0.25), speech.seconds) == pytest.approx((0, 4.4), abs=0.2)


def test_a_fresh_start_after_the_whole_text_is_set_aside():
    result = assess("Please close the door.", "P R IY Z K L OW Z DH AH D AO R", "P L IY Z K L OW Z")
    assert (blamed(result), len(result.ungraded)) == (["Please"], 1)


def test_the_second_part_of_a_sentence_is_a_reading_of_it():
    result = assess("Nobody remembered to turn on the light.", "T AA N AO N Z AH R AY T OW")
    assert having(result, "read") == ["turn", "on", "the", "light"]


def test_two_long_words_are_more_than_a_beginning():
    text = "Beautiful butterflies sat on a log by me."
    assert having(assess(text, "B Y UW T AH F AH L B AH T ER F L AY Z"), "read") == ["Beautiful", "butterflies"]


def parts(*statuses):
    """Results of BOTH, with each word's status by its first letter."""
    whole, names = assess(BOTH, LIGHT, DOOR), {"r": "read", "s": "skipped", "u": "unheard"}
    words = [[replace(word, status=names[at]) for word, at in zip(whole.words, own, strict=True)] for own in statuses]
    return [replace(whole, id=str(number), speaker="Aki", words=tuple(own)) for number, own in enumerate(words)]


def test_a_word_that_one_part_lost_to_the_cut_is_not_skipped_by_the_other():
    assert counted_words(parts("rrrsssss", "uuuurrrr")) == {0: {0, 1, 2}, 1: {3, 4, 5, 6, 7}}


def test_a_short_part_is_no_false_start_of_one_that_skips_its_words():
    assert counted_words(parts("ssrrssss", "rrssrrrr"))[0] == {2, 3}


def test_a_later_reading_that_stops_early_does_not_replace_a_complete_one():
    result = assess(f"{BOTH} Thank you.", RIGHT, LOOR, THANKS, LIGHT, DOOR)
    assert (blamed(result), result.completeness) == (["light", "Please"], 1)


def test_a_gate_is_refused_only_when_it_takes_sounds_away():
    assert refusal(BOTH, "_ ER _ AA N _ AH _ AY _ _ IY _ _ L OW _ AH _ AO R") == "audio_gated"
    assert assess(BOTH, "T ER N _ AA N _ DH AH _ L AY T _ P L IY Z _ K L OW Z _ DH AH D AO R").completeness == 1


def test_frames_that_are_left_keep_their_times():
    hum = np.sin(np.arange(RATE) * 0.06).astype(np.float32)
    speech = find_speech(np.concatenate([hum, np.zeros(2 * RATE, np.float32), hum, hum]))
    rest = speech.only([slice(20, 100), slice(130, 150)])
    for here, there in ((0, 20), (79, 99), (80, 130), (99, 149)):
        assert rest.original_time(here * FRAME + 0.001) == speech.original_time(there * FRAME + 0.001)
    assert frame_count(len(rest.samples)) == 100


def test_a_word_alone_that_is_trimmed_tightly_is_graded_unless_its_end_is_gone():
    assert blamed(assess("book", "B UW K", edges=("", ""))) == ["book"]
    assert refusal("book", "B UH", edges=(".", "")) == "audio_truncated"


def test_another_word_that_is_trimmed_tightly_is_not_called_cut_off():
    assert assess("elephant", "G OW", edges=("", "")).score < 40


def test_a_second_voice_is_refused():
    assert refusal(BOTH, LIGHT, DOOR, talker=0.4) == "second_voice"
    assert assess("light", "L AY T", talker=0.4).completeness == 1  # one odd vowel proves nothing
    assert assess("Turn on the light.", LIGHT, talker=0.02).completeness == 1


def test_the_silence_before_a_stop_is_no_hole_and_hides_no_error(learner_result):
    """The synthetic learner's T in "thought" has a closure as quiet as a dropout, between two errors."""
    assert having(learner_result, "unheard") == [] and "thought" in blamed(learner_result)
    assert "ja.final-vowel" in [error.type for error in learner_result.words[1].errors] and not learner_result.extra
