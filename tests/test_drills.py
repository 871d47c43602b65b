import json
import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from conftest import ROOT
from factories import deaf_pipeline, make_result
from serving import result_of

from capl.core.result import Span
from capl.packs.hooks import Plugins
from capl.packs.pack import STRESS, load_pack
from capl.packs.pairs import minimal_pairs, practice_words
from capl.packs.sites import SiteFinder
from capl.packs.sound_change import SoundChange, main_changes
from capl.practice.drills import ROUNDS, Drills, Focus, UnfitWords
from capl.practice.exercises import judge, retries
from capl.practice.history import needs, read_kept, to_keep
from capl.report.wording import Wording
from capl.text.dictionary import Dictionary
from capl.text.words import read_words


def pairs_of(plugins, name, own=(), count=50, changes=(), accent="us"):
    error = next(error for error in plugins.pack("ja").errors if error.id == name)
    return minimal_pairs(error, own, count, changes, plugins.accent(accent))


def test_pairs_differ_in_just_the_one_sound(plugins, dictionary):
    assert pairs_of(plugins, "wy-deletion") == [("year", "ear"), ("yeast", "east")]
    assert pairs_of(plugins, "r-l", ["more", "Grass"], 2) == [("grass", "glass"), ("road", "load")]
    assert not {"lost", "let"} & {word for word, _ in pairs_of(plugins, "final-vowel", ["lost", "let"])}
    assert "min" not in practice_words()
    for word, rival in pairs_of(plugins, "r-l"):
        sounds = zip(*(dictionary.pronounce(own)[0].phones for own in (word, rival)), strict=True)
        assert [{first, second} for first, second in sounds if first != second] == [{"R", "L"}]


def test_er_as_a_has_the_words_that_spell_a_with_an_r(plugins):
    for accent in ("us", "gb"):
        assert ("heard", "hard") in pairs_of(plugins, "er-a", count=4, accent=accent)


def test_er_as_in_hair_gets_no_pair_with_the_vowel_of_save(plugins, dictionary):
    error = next(error for error in plugins.pack("none").errors if error.id == "er-e")
    pairs = minimal_pairs(error, changes=[SoundChange("ER", "EY", "nucleus")])
    assert pairs and all("EH" in dictionary.pronounce(rival)[0].phones for _, rival in pairs)


def test_british_pairs_differ_in_british_sounds(plugins):
    assert pairs_of(plugins, "r-deletion", accent="gb") == []
    pairs = pairs_of(plugins, "a-merger", ["hat"], accent="gb")
    assert pairs[0] == ("hat", "heart") and ("hat", "hot") not in pairs
    assert ("lock", "rock") in pairs_of(plugins, "r-l", ["lock"], accent="gb")


@pytest.mark.parametrize(
    ("l1", "accent"), [*((l1, "us") for l1 in [*Plugins().packs, "french.toml"]), ("ja", "gb"), ("ja", "either")]
)
def test_every_error_of_any_pack_has_a_whole_drill(plugins, l1, accent):
    pack, accent = load_pack(ROOT / "examples" / l1) if "." in l1 else plugins.pack(l1), plugins.accent(accent)
    drills = Drills(pack, SiteFinder(pack.errors, accent), Dictionary(accent=accent))
    names = [*(error.type for error in pack.errors), STRESS]
    without = [name for name in names if not drills.has_words(name)]
    assert without == ([] if accent.code == "us" else ["ja.r-deletion"])
    for name in (name for name in names if name not in without):
        drill = drills.make(name, [], random.Random(0))
        *words, sentence = drill.exercises
        assert drill.pairs and all(first.ipa != second.ipa for first, second in drill.pairs), name
        assert 1 < len(words) <= ROUNDS and " " in sentence.text, name
        assert all({target.type for target in exercise.targets} == {name} for exercise in drill.exercises)


def drill_of(name, own, changes=()):
    pipeline = deaf_pipeline()
    return Drills(pipeline.pack, pipeline.finder, pipeline.dictionary).make(name, own, random.Random(0), changes)


@pytest.mark.parametrize(
    ("text", "said", "name", "sound", "role"),
    [
        ("this is it", {"this": "Z IH S"}, "ja.th-s", "DH", "onset"),
        ("a long path", {"path": "P AE S"}, "ja.th-s", "TH", "coda"),
        ("some cold milk", {"milk": "M IH R K"}, "ja.r-l", "L", "coda"),
        ("a long way", {"long": "DX AO NG"}, "ja.r-l", "L", "onset"),
    ],
)
def test_a_drill_trains_the_learners_own_change(dictionary, text, said, name, sound, role):
    [need] = [need for need in needs([result_of(text, said)] * 3, deaf_pipeline()) if need.type == name]
    drill = drill_of(name, need.words, need.changes)
    assert len(drill.pairs) == ROUNDS and len(drill.exercises) == ROUNDS + 1
    for right, wrong in drill.pairs:
        word, other = dictionary.pronounce(right.text)[0], wrong.phones.split()
        at = next(at for at, symbol in enumerate(word.symbols) if symbol[:1] != other[at][:1])
        assert (word.phones[at], word.roles[at]) == (sound, role), (right, wrong)
    changes = {target.change for exercise in drill.exercises for target in exercise.targets}
    assert {(change.expected, change.role) for change in changes} == {(sound, role)}


def test_a_rare_change_beside_a_common_one_is_not_drilled():
    common, rare = SoundChange("DH", "Z", "onset"), SoundChange("TH", "S", "onset")
    assert main_changes(Counter({common: 7, rare: 1})) == (common,)
    assert main_changes(Counter({common: 2, rare: 1})) == (common, rare)


def test_a_word_that_capl_cannot_judge_is_not_asked_for():
    pipeline, unfit = deaf_pipeline(), UnfitWords(by_error={"ja.r-l": ["right"]})
    drill = Drills(pipeline.pack, pipeline.finder, pipeline.dictionary, unfit).make(
        "ja.r-l", ["right"], random.Random(0)
    )
    assert len(drill.exercises) == ROUNDS + 1 and "right" not in [exercise.text for exercise in drill.exercises]


@pytest.mark.parametrize("l1", Plugins().packs)
def test_the_shipped_model_leaves_every_drill_words_that_were_tried(l1):
    pipeline = deaf_pipeline().for_pack(l1)
    drills = Drills.of(pipeline)
    for name in [*(error.type for error in pipeline.pack.errors), STRESS]:
        *words, _ = drills.make(name, [], random.Random(0)).exercises
        assert len(words) > 1 and {word.text for word in words} <= {own.text for own, _ in drills.all_words(name)}, name


def test_a_word_with_a_weak_form_is_not_said_alone():
    assert drill_of("ja.dh-d", ["the", "these"]).exercises[0].text == "these"


def test_kept_readings_pool_as_a_batch_pools_them():
    readings = [("Turn right on this red road", {"right": "L AY T", "red": "L EH D"}), ("Thank you", {})]
    results = [replace(result_of(*reading), speaker="Aki") for reading in readings]
    kept = json.dumps([to_keep(result) for result in results])
    [summary] = deaf_pipeline().pool(results)
    pooled = needs(read_kept(kept.encode()), deaf_pipeline())
    assert [(own.type, own.words) for own in pooled] == [(own.type, own.words) for own in summary.priorities]
    assert "ja.r-l" in [own.type for own in pooled] and "Aki" not in kept


def test_a_drill_starts_with_the_learners_words():
    drill = drill_of("ja.r-l", ["<b>", "qqqr", "sun", "Right"])
    assert [sound.text for sound in drill.pairs[0]] == ["right", "light"]
    assert (drill.exercises[0].text, drill.exercises[0].marked) == ("right", (0,))


def test_an_error_that_makes_no_word_is_heard_against_the_right_sound():
    right, wrong = drill_of("ja.vcc-vowel", ["desk"]).pairs[0]
    assert (right.phones, wrong.is_word) == ("D EH1 S K", False) and wrong.phones in ("D EH1 S UH0 K", "D EH1 S UW0 K")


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
    assert len(exercise.targets) == 1
    assert outcome_of(exercise, {word: again}).verdict == verdict


def test_a_sentence_is_not_better_for_leaving_the_word_out():
    text = "We took the long road home to see my very old friend."
    [sentence] = retries_of(text, {"road": "L OW D", "very": "B EH R IY"})[1]
    assert [own.verdict for own in outcome_of(sentence, {"very": ""}).findings] == ["gone", "unclear"]
    outcome = outcome_of(sentence, {"very": "B EH R IY", "see": "SH IY"})
    assert (outcome.verdict, [own.word for own in outcome.others]) == ("still", ["see"])


def test_a_weak_form_decides_no_verdict_in_a_sentence():
    pipeline = deaf_pipeline()
    exercise = Drills.of(pipeline).exercise(Focus("ja.a-merger"), "Look at that cat.")
    assert [exercise.text[at] for at in exercise.marked] == ["a"] and exercise.marked == (14,)

    [sentence] = retries_of("Look at that cat.", {"at": "AA T", "cat": "K AA T"})[1]
    assert len(sentence.targets) == 2
    assert outcome_of(sentence, {"at": "AH T"}).verdict == "gone"
    assert outcome_of(sentence, {"at": "AH T", "cat": "K AA T"}).verdict == "still"


@pytest.mark.parametrize("l1", ["ja", "es"])
def test_a_drills_sentence_can_be_judged_in_every_weak_form(l1):
    pipeline = deaf_pipeline(l1)
    for error in pipeline.pack.errors:
        exercise = Drills.of(pipeline).make(error.type, [], random.Random(1)).exercises[-1]
        words = read_words(exercise.text, pipeline.dictionary)
        rarest = {at: " ".join(word.readings[0][0][-1].phones) for at, word in enumerate(words)}
        outcome = judge(exercise, make_result(exercise.text, rarest, l1), Wording(pipeline.pack))
        assert [own.verdict for own in outcome.findings] == ["gone"] * len(exercise.targets), exercise.text


def test_british_drills_have_no_american_vowels():
    pipeline = deaf_pipeline().for_pack(accent="gb")
    drills = Drills(pipeline.pack, pipeline.finder, pipeline.dictionary)
    made = [drills.make(name, ["thirty", "person"], random.Random(0)) for name in (STRESS, "ja.er-a", "ja.spelled-o")]
    assert not re.search("[ɚɝɛ]|oʊ", " ".join(sound.ipa for own in made for pair in own.pairs for sound in pair))


def test_a_contraction_that_was_read_in_full_is_still_one_word():
    [they_are, *_] = retries_of("They're here now", {"They're": "Z EY AA R"})[0]
    assert they_are.word.text == "They're" and they_are.word.phones is None


def with_word(result, **fields):
    return replace(result, words=(replace(result.words[0], **fields),))


def doubtful(result):
    return with_word(result, errors=tuple(replace(error, probability=0.4) for error in result.words[0].errors))


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (lambda result: result, "still"),
        (doubtful, "unclear"),
        (lambda result: with_word(result, status="unheard", errors=()), "unclear"),
        (lambda result: with_word(result, status="replaced"), "unclear"),
        (lambda result: replace(result, extra=(Span(2, 3),)), "unclear"),
        (lambda result: None, "unclear"),
    ],
)
def test_only_a_sure_error_in_the_right_word_is_a_failure(spoil, verdict):
    exercise = drill_of("ja.r-l", ["right"]).exercises[0]
    outcome = judge(exercise, spoil(result_of("right", {"right": "L AY T"})), Wording(deaf_pipeline().pack))
    assert {outcome.verdict, *(finding.verdict for finding in outcome.findings)} == {verdict}
