import json

import pytest
from conftest import NATIVE, NATIVE_TEXT, write_table
from factories import make_result

from capl.corpus.recording import Recording
from capl.lab.experiment.contrasts import contrasts


def swaps(text, dictionary):
    found = contrasts([Recording("a", NATIVE, text)], dictionary, 1000)
    return {own.recording.text.split()[own.word]: (own.kind, own.position) for own in found}


@pytest.mark.parametrize(
    ("said", "written", "kind", "position"),
    [
        ("train", "tray", "added last consonant", "last"),
        ("tray", "train", "dropped last consonant", "last"),
        ("took", "cook", "place", "first"),
        ("big", "pig", "voicing", "first"),
        ("sum", "sung", "nasal", "last"),
        ("sip", "tip", "manner", "first"),
        ("glass", "grass", "R, L, W", "middle"),
        ("big", "bag", "vowel", "middle"),
        ("spin", "pin", "added consonant", "first"),
        ("pay", "play", "dropped consonant", "middle"),
    ],
)
def test_each_swap_is_named_by_its_kind_and_position(said, written, kind, position, dictionary):
    assert swaps(said, dictionary)[written] == (kind, position)


def test_what_a_native_may_say_is_no_swap(dictionary):
    found = swaps("may", dictionary)
    assert "make" in found and "mate" not in found  # a last T may be unreleased


@pytest.mark.slow
def test_the_command_reports_both_sides(run, tmp_path):
    corpus = write_table(tmp_path / "c.csv", [("audio", "text"), (NATIVE, NATIVE_TEXT)])
    assert run("bench", "contrasts", corpus, "--per-kind", 2, "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "contrasts.json").read_text())["in sentences"]["mean of the kinds"]
    assert figures["noticed"] > 0.5 > figures["right_word_marked"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("she old me a story", {1: "T OW L D"}),
        ("the brow yarn is mine", {1: "B R AW N"}),
        ("we may his bed today", {1: "M EY K"}),
        ("it look old to me", {1: "L UH K S"}),
        ("my other is at home", {1: "M AH DH ER"}),
    ],
)
def test_a_consonant_between_two_words_goes_to_the_one_that_it_makes_a_word_of(text, said):
    result = make_result(text, said)
    assert [index for index, word in enumerate(result.words) if word.errors] == list(said) and not result.extra
