import random
from dataclasses import replace

import pytest
from conftest import ROOT
from factories import deaf_pipeline
from serving import result_of

from capl.packs.pack import STRESS, load_pack
from capl.packs.pairs import minimal_pairs, practice_words
from capl.packs.sites import SiteFinder
from capl.report.wording import Wording
from capl.text.words import read_words
from capl.web.drills import ROUNDS, Drills
from capl.web.exercises import retries
from capl.web.verdicts import judge


def pairs_of(plugins, name, own=(), count=50):
    error = next(error for error in plugins.pack("ja").errors if error.id == name)
    return minimal_pairs(error, own, count)


def test_pairs_differ_in_just_the_one_sound(plugins):
    assert pairs_of(plugins, "wy-deletion") == [("year", "ear"), ("yeast", "east")]
    assert pairs_of(plugins, "r-l", ["more", "Grass"], 2) == [("grass", "glass"), ("road", "load")]
    assert not {"lost", "let"} & {word for word, _ in pairs_of(plugins, "final-vowel", ["lost", "let"])}
    assert "min" not in practice_words()
    for word, rival in pairs_of(plugins, "r-l"):
        sounds = zip(practice_words()[word], practice_words()[rival], strict=True)
        assert [{first, second} for first, second in sounds if first != second] == [{"R", "L"}]


@pytest.mark.parametrize("l1", ["ja", "zh", "ko", "es", "french.toml"])
def test_every_error_of_any_pack_has_a_whole_drill(plugins, dictionary, l1):
    pack = load_pack(ROOT / "examples" / l1) if "." in l1 else plugins.pack(l1)
    drills = Drills(pack, SiteFinder(pack.errors), dictionary)
    for name in [*(error.type for error in pack.errors), STRESS]:
        drill = drills.make(name, [], random.Random(0))
        *words, sentence = drill.exercises
        assert drill.pairs and all(first.phones != second.phones for first, second in drill.pairs), name
        assert 1 < len(words) <= ROUNDS and " " in sentence.text, name
        assert all({target.type for target in exercise.targets} == {name} for exercise in drill.exercises)


def drill_of(name, own):
    pipeline = deaf_pipeline()
    return Drills(pipeline.pack, pipeline.finder, pipeline.dictionary).make(name, own, random.Random(0))


def test_a_drill_starts_with_the_learners_words():
    drill = drill_of("ja.r-l", ["<b>", "qqqr", "sun", "Right"])
    assert [sound.text for sound in drill.pairs[0]] == ["right", "light"]
    assert (drill.exercises[0].text, drill.exercises[0].marked) == ("right", (0,))


def test_an_error_that_makes_no_word_is_heard_against_the_right_sound():
    right, wrong = drill_of("ja.vcc-vowel", ["desk"]).pairs[0]
    assert (right.phones, wrong.text) == ("D EH1 S K", "") and wrong.phones in ("D EH1 S UH0 K", "D EH1 S UW0 K")


def outcome_of(exercise, said):
    return judge(exercise, result_of(exercise.text, said), Wording(deaf_pipeline().pack))


def retries_of(text, said):
    return retries(result_of(text, said), read_words(text, deaf_pipeline().dictionary))


@pytest.mark.parametrize(
    ("word", "first", "again", "verdict"),
    [
        ("husband", "HH AH Z V AH N D", "HH AH Z B AH N D", "gone"),
        ("husband", "HH AH Z V AH N D", "HH AH Z V AH N D", "still"),
        ("husband", "HH AH Z V AH N D", "HH AE SH", "unclear"),
        ("police", "P AH R IY S", "P AH L IY S", "gone"),
        ("very", "B EH R IY", "W EH R IY", "still"),  # wrong in a new way
        ("light", "R AY T", "L AY T OW", "gone"),  # a new error elsewhere
        ("desk", "D EH S K UW", "D EH S K", "gone"),
        ("desk", "D EH S K UW", "D EH S K IY", "still"),
    ],
)
def test_a_retry_judges_the_flagged_error(word, first, again, verdict):
    exercise = retries_of(f"I said {word} to him", {word: first})[0][2].word
    sounds = tuple(target for target in exercise.targets if target.type != "stress")  # a hum has no stress to judge
    assert len(sounds) == 1
    assert outcome_of(replace(exercise, targets=sounds), {word: again}).verdict == verdict


def test_a_sentence_is_not_better_for_leaving_the_word_out():
    text = "We took the long road home to see my very old friend."
    [sentence] = retries_of(text, {"road": "L OW D", "very": "B EH R IY"})[1]
    assert [own.verdict for own in outcome_of(sentence, {"very": ""}).findings] == ["gone", "unclear"]
    outcome = outcome_of(sentence, {"very": "B EH R IY", "see": "SH IY"})
    assert (outcome.verdict, [own.word for own in outcome.others]) == ("still", ["see"])


def test_a_doubtful_sound_is_unclear():
    exercise = drill_of("ja.r-l", ["right"]).exercises[0]
    result = result_of("right", {})
    [word] = result.words
    sites = tuple(replace(site, probability=0.45) if site.type == "ja.r-l" else site for site in word.sites)
    doubtful = replace(result, words=(replace(word, sites=sites),))
    assert judge(exercise, doubtful, Wording(deaf_pipeline().pack)).verdict == "unclear"
