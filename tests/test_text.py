import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capl import CaplError, Pronunciation
from capl.text.dictionary import Dictionary
from capl.text.tokens import MAX_CHARACTERS, split_words
from capl.text.words import read_words


def readings(text, dictionary, index=0):
    word = read_words(text, dictionary)[index]
    return [" ".join(spoken[0].spelling for spoken in reading) for reading in word.readings]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, world!", ["Hello", "world"]),
        ("“It’s a well-known fact”—he said…", ["It’s", "a", "well-known", "fact", "he", "said"]),
        ("$3.50 in the U.S. & 1,000 more.", ["$3.50", "in", "the", "U.S.", "&", "1,000", "more"]),
        ("one,two.three--four - five", ["one", "two", "three", "four", "five"]),
        ("Ｈｅｌｌｏ、world。ｏｋ　「yes」", ["Ｈｅｌｌｏ", "world", "ｏｋ", "yes"]),
        ("'Dr. Lee' at 9:30 a.m.", ["Dr.", "Lee", "at", "9:30", "a.m."]),
        ("infor-\nmation and/or R&D", ["infor-\nmation", "and", "or", "R", "&", "D"]),
        ("Plan A. I agree", ["Plan", "A", "I", "agree"]),
    ],
)
def test_written_words_keep_their_spelling(text, words):
    assert [token.text for token in split_words(text)] == words


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("2026", "twenty twenty six"),
        ("2026", "two thousand and twenty six"),
        ("1905", "nineteen oh five"),
        ("1990s", "nineteen nineties"),
        ("21st", "twenty first"),
        ("100", "a hundred"),
        ("1,250", "one thousand two hundred fifty"),
        ("3.14", "three point one four"),
        ("$3.50", "three dollars and fifty cents"),
        ("$3.50", "three fifty"),
        ("£1", "one pound"),
        ("￥５００", "five hundred yen"),
        ("50%", "fifty percent"),
        ("-5", "minus five"),
        ("3/4", "three quarters"),
        ("9:05", "nine oh five"),
        ("5km", "five kilometers"),
        ("10-20", "ten to twenty"),
        ("COVID-19", "covid nineteen"),
        ("MP3", "m. p. three"),
        ("Dr.", "doctor"),
        ("Dr.", "drive"),
        ("U.S.", "u. s."),
        ("NHK", "n. h. k."),
        ("café", "cafe"),
        ("ﬁrst", "first"),
        ("in\u00adside", "inside"),
        ("infor-\r\nmation", "information"),
        ("DON’T", "don't"),
    ],
)
def test_each_reading_is_a_path(written, spoken, dictionary):
    assert spoken in readings(written, dictionary)


def test_the_currency_follows_its_scale(dictionary):
    assert (readings("$5 million", dictionary)[0], readings("$5 million", dictionary, 1)[0]) == (
        "five",
        "million dollars",
    )


def test_every_dictionary_entry_is_kept(dictionary):
    assert {word.phones for word in dictionary.pronounce("read")} == {("R", "EH", "D"), ("R", "IY", "D")}


@pytest.mark.parametrize(("word", "ending"), [("zorblatt's", ("T", "S")), ("quindish's", ("SH", "IH", "Z"))])
def test_unknown_names_are_guessed_with_their_possessive(word, ending, dictionary):
    assert dictionary.pronounce(word)[0].phones[-len(ending) :] == ending


def test_syllables_and_letters():
    word = Pronunciation.parse("station", "S T EY1 SH AH0 N")
    assert word.roles == ("onset", "onset", "nucleus", "onset", "nucleus", "coda")
    assert word.letters == ("s", "t", "a", "t", "io", "n")


@pytest.mark.parametrize("word", ["東京", "Привет", "ｽｼ"])
def test_another_script_is_named(word, dictionary):
    with pytest.raises(CaplError, match=word):
        read_words(f"I like {word} a lot", dictionary)


def test_users_own_pronunciations(tmp_path):
    (tmp_path / "own.txt").write_text("\ufeff東京 t ow1 k y ow0\r\nread\tR AY1 D\r\n", "utf-8")
    tokyo, read = read_words("東京 Read", Dictionary(tmp_path / "own.txt"))
    assert tokyo.usual[0].phones == ("T", "OW", "K", "Y", "OW")
    assert [word.phones[1] for word in read.readings[0][0]] == ["AY", "EH", "IY"]


def test_a_bad_lexicon_line_is_named(tmp_path):
    (tmp_path / "own.txt").write_text("a AH0\nb BB IY1\n")
    with pytest.raises(CaplError, match="line 2.*'BB'"):
        Dictionary(tmp_path / "own.txt")


@pytest.mark.parametrize("text", ["", " ... ", "a " * MAX_CHARACTERS, "a" * 500])
def test_unusable_text_is_refused(text):
    with pytest.raises(CaplError):
        split_words(text)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.text("aAsmpth0129.,:/-'’$¥%&°½ \n\u00adé", max_size=12) | st.text(max_size=8))
def test_any_text_gives_sayable_words_or_a_message(dictionary, text):
    try:
        words = read_words(text, dictionary)
    except CaplError:
        return
    assert [word.text for word in words] == [token.text for token in split_words(text)]
    assert all(word.readings and all(reading and all(reading) for reading in word.readings) for word in words)
