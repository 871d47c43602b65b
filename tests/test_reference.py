import pytest

from capl import CaplError
from capl.core.options import Options
from capl.text.dictionary import Dictionary, given_pronunciation
from capl.text.notation import ipa
from capl.text.words import read_words


@pytest.mark.parametrize(
    ("given", "phones"),
    [
        ("r ow1 d", "R OW1 D"),
        ("dh ax", "DH AH0"),
        ("ɹ oʊ d", "R OW1 D"),
        ("/rəʊd/", "R OW1 D"),
        ("bed", "B EH1 D"),
        ("j ej l", "Y EY1 L"),
        ("/ˈwɑː.t̬ɚ/", "W AA1 T ER0"),
        ("ˈtiːtʃər", "T IY1 CH ER0"),
        ("bɜːrd", "B ER1 D"),
        ("əˈraʊnd", "AH0 R AW1 N D"),
        ("ˌʌndɚˈstænd", "AH2 N D ER0 S T AE1 N D"),
        ("[ˈbʌtn̩]", "B AH1 T AH0 N"),
        ("'peipə", "P EY1 P AH0"),
        ("d͡ʒ ɔj", "JH OY1"),
        ("ðə", "DH AH0"),
        (["j", "ɛ", "s"], "Y EH1 S"),
    ],
)
def test_reference_phones_may_be_ipa(given, phones, dictionary):
    (word,) = read_words("word", dictionary, [given])
    assert " ".join(word.usual[0].symbols) == phones


def test_british_ipa_reads_as_the_british_dictionary_does(plugins):
    british = Dictionary(accent=plugins.accent("en-GB"))
    for spelling, given in (("hot", "hɒt"), ("heart", "hɑːt"), ("square", "skweə"), ("nursing", "ˈnɜːsɪŋ")):
        own = given_pronunciation(spelling, given, british.accent)
        assert (own.symbols, ipa([own])) == (british.pronounce(spelling)[0].symbols, given)


@pytest.mark.parametrize(("given", "message"), [("ʁoʊd", "'ʁ'"), ("r ehh d", "'EHH'"), ("//", "no phones")])
def test_a_symbol_that_is_no_english_phone_is_named(given, message, dictionary):
    with pytest.raises(CaplError, match=message):
        read_words("road", dictionary, [given])


def test_a_lexicon_may_be_in_ipa(tmp_path):
    (tmp_path / "own.dict").write_text("Zorblat ˈzɔɹblæt\n", "utf-8")
    assert Dictionary(tmp_path / "own.dict").pronounce("zorblat")[0].phones == ("Z", "AO", "R", "B", "L", "AE", "T")


def test_an_accent_may_be_named_by_its_language_tag(run):
    assert [Options(accent=name).accent for name in ("en-US", "en_gb", "either")] == ["us", "gb", "either"]
    assert '"accent": "gb"' in run("script", "--text", "A hot car.", "--accent", "en-GB", "--format", "json").out
