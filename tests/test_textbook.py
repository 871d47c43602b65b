"""Textbook text through the whole pipeline, as an ideal recognizer would hear it."""

import pytest
from factories import deaf_pipeline, make_result

from capl import CaplError
from capl.packs.pack import ErrorType
from capl.packs.rules import parse_rule
from capl.packs.sites import SiteFinder, usual_forms
from capl.text.names import NameRules
from capl.text.words import read_words


def assess(text, said):
    """`said` is plain words, among which ARPAbet in capitals stands for itself."""
    dictionary = deaf_pipeline().dictionary
    phones = [word if word.isupper() else " ".join(dictionary.pronounce(word)[0].phones) for word in said.split()]
    rest = dict.fromkeys(range(1, len(read_words(text, dictionary))), "")
    return make_result(text, {0: " ".join(phones)} | rest)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("My birthday is May 1.", "my birthday is may first"),
        ("The test is on 12/25/2024 at school.", "the test is on december twenty fifth twenty twenty four at school"),
        ("Open Chapter IV now.", "open chapter four now"),
        ("Open Part Ⅲ now.", "open part three now"),
        ("Add 50g of rice.", "add fifty grams of rice"),
        ("We drive at 60 km/h now.", "we drive at sixty kilometers per hour now"),
        ("Call 202-555-0147 now.", "call two oh two five five five oh one four seven now"),
        ("We went to Hakone today.", "we went to HH AA K OW N EY today"),
        ("I live in Shinjuku now.", "i L IH V in SH IH N JH UW K UW now"),
        ("Daisuke met Mr. Abe in Nara.", "D AY S K EH met mister AA B EH in N AA DX AA"),
        ("Now say litre please.", "now say liter please"),
        ("We do not need it.", "we don't need it"),
        ("It is late and we will not go.", "it's late and we won't go"),
        ("The cough is gone now.", "the K AA F S gone now"),
        ("I have seen that they are here.", "i've seen that they're here"),
        ("She did not say I would go.", "she didn't say i'd go"),
        ("I don't think it's late.", "i do not think it is late"),
        ("You shouldn't've gone there.", "you SH UH D AH N T AH V gone there"),
        ("Two NGOs came here.", "two EH N JH IY OW Z came here"),
        ("Visit https://example.com/news for more.", "visit example dot com slash news for more"),
        ("The films were 10 µm thick.", "the films were ten M AY K R OW M IY T ER Z thick"),
        ("We used α = 0.05 here.", "we used alpha equals zero point zero five here"),
        ("A: How are you?\nB: Fine [laughs].", "EY how are you B IY fine laughs"),
    ],
)
def test_a_right_reading_is_clean(text, said):
    result = assess(text, said)
    assert [(word.text, word.status) for word in result.words if word.errors or word.status != "read"] == []
    assert result.extra == ()


@pytest.mark.parametrize(
    ("text", "said", "unspoken"),
    [
        ("A: How are you today?\nB: I am fine.", "how are you today i am fine", ["A", "B"]),
        ("1. Open the door.\n2. Close the window.", "open the door K L OW Z the window", ["1", "2"]),
        ("I like music [laughs] and (pause) long walks.[1]", "i like music and long walks", ["laughs", "pause", "1"]),
        ("The river¹ is very long.", "the river is very long", ["¹"]),
        ("先生: Eat an apple（りんご） now.", "eat an apple now", ["先生", "りんご"]),
    ],
)
def test_unread_labels_and_notes_cost_nothing(text, said, unspoken):
    result = assess(text, said)
    assert [(word.text, word.status) for word in result.words if word.status != "read"] == [
        (word, "unspoken") for word in unspoken
    ]
    assert (result.completeness, [error for word in result.words for error in word.errors]) == (1, [])


def test_an_unread_remark_is_skipped():
    result = assess("My friend (who lives here) likes green fish.", "my friend likes green fish")
    assert [word.text for word in result.words if word.status == "skipped"] == ["who", "lives", "here"]


@pytest.mark.parametrize(
    ("text", "said", "wrong"),
    [
        ("I live in a small town.", "i L AY V in a small town", "live"),
        ("I will read the book tomorrow.", "i will red the book tomorrow", "read"),
    ],
)
def test_the_other_sound_of_a_homograph_is_an_error(text, said, wrong):
    assert [word.text for word in assess(text, said).words if word.errors] == [wrong]


def test_a_guessed_word_is_marked_and_counts_toward_no_rate():
    with_name, without = make_result("We like green Zorblatt fish."), make_result("We like green fish.")
    assert [word.text for word in with_name.words if word.guessed] == ["Zorblatt"]
    assert with_name.error_rates["ja.r-l"] == without.error_rates["ja.r-l"]


def test_english_words_keep_their_sounds_under_a_packs_name_rules():
    words = read_words("Open Japan. Take Maria", deaf_pipeline().dictionary)
    assert all(1 in entry.stress for word in words for entry in word.readings[0][0])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"pattern": "(", "sounds": {}}, "not a regular expression"),
        ({"pattern": "a+", "sounds": {"a": "AA|QQ"}}, "unknown phone 'QQ'"),
        ({"pattern": "a+"}, "'sounds' is missing"),
        ({"patern": "a+"}, "'pattern'"),
    ],
)
def test_bad_name_rules_are_named(table, message):
    with pytest.raises(CaplError, match=message):
        NameRules.from_table(table)


def test_weak_forms_show_what_a_teacher_would_write():
    _, _, of, the, _ = assess("Thick slabs of the cheese.", "thick slabs AH DH AH cheese").words
    assert [(word.ipa, word.heard_ipa, word.errors) for word in (of, the)] == [("əv", "əv", ()), ("ðə", "ðə", ())]
    assert "ja.v-b" in {site.type for site in of.sites}
    assert "ja.a-merger" not in {site.type for site in the.sites}


def test_a_schwa_that_nobody_flagged_is_heard_unchanged():
    husband = assess("Her husband came home.", "her HH AH Z B IH N D came home").words[1]
    assert (husband.errors, husband.heard, husband.heard_ipa) == ((), "HH AH Z B AH N D", "ˈhʌzbənd")


@pytest.mark.parametrize(("text", "sites"), [("need a", 0), ("need [pause] a", 0), ("need some", 1), ("need", 1)])
def test_a_rule_has_no_site_where_natives_flap(text, sites, dictionary):
    finder = SiteFinder([ErrorType("xx", "devoicing", "D as T", rules=(parse_rule("D -> T / _ #"),))])
    assert len(usual_forms(read_words(text, dictionary), finder)[0][0].sites) == sites


def test_offsets_point_at_each_word_and_at_each_errors_letters():
    text = "“Café” dogs like 26 cold thick problems."
    said = {2: "L AY K UW", 3: "T W EH N T IY SH IH K S", 5: "S IH K", 6: "P L AA B L AH M Z"}
    words = make_result(text, said).words
    assert [text[word.text_start : word.text_end] for word in words] == [word.text for word in words]
    letters = [text[error.text_start : error.text_end] for word in words for error in word.errors]
    assert letters == ["k", "26", "th", "r"]
    assert [word.heard_ipa for word in words[2:]] == ["ˈlaɪku", "ˈtwɛnti ʃɪks", "koʊld", "sɪk", "ˈplɑbləmz"]
    assert [(part.text, part.ipa, part.stress, part.phone) for part in words[6].syllables] == [
        ("pro", "pɹɑ", 1, 0),
        ("blems", "bləmz", 0, 3),
    ]
