from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from conftest import errors_of
from factories import make_reading

import capl
from capl import CaplError, PluginError
from capl.core.options import Options
from capl.packs.hooks import Plugins
from capl.packs.rivals import traps
from capl.packs.sites import SiteFinder, usual_forms
from capl.pipeline import Pipeline
from capl.text.accents import built_in_accents
from capl.text.accents.british import outline
from capl.text.accents.loading import read_entries
from capl.text.dictionary import Dictionary
from capl.text.notation import ipa
from capl.text.words import read_words

GB = built_in_accents()["gb"]
BRITISH = Dictionary(accent=GB)
AUSTRALIAN = """
accent = "au"
name = "Australian English"
extends = "gb"
native = ["T -> DX / <vowel> _ <unstressed>"]
words = { dance = "d ˈæ n s" }
ipa = { "eɪ" = "æɪ" }
"""


@cache
def pipeline_for(accent, plugins=()):
    return Pipeline(Options(plugins=plugins, accent=accent))


def assess(accent, word, said, plugins=()):
    text, pipeline = f"Please keep {word} please.", pipeline_for(accent, plugins)
    heard = make_reading(text, {2: said})
    return pipeline.analyse(pipeline.align(pipeline.prepare(heard.samples, text), heard.emissions))


def types_of(result):
    return [error[1] for error in errors_of(result)]


@pytest.mark.parametrize(
    ("word", "sounds"),
    [
        *zip(["car", "bird", "paper", "near", "hair"], ["kɑː", "bɜːd", "ˈpeɪpə", "nɪə", "heə"], strict=True),
        *zip(["bath", "hot", "heart", "new", "Z"], ["bɑːθ", "hɒt", "hɑːt", "njuː", "zed"], strict=True),
        *zip(["garage", "schedule", "tomato"], ["ˈɡæɹɑːʒ", "ˈʃedʒuːl", "təˈmɑːtəʊ"], strict=True),
        *zip(["litre", "liter", "her", "of"], ["ˈliːtə", "ˈliːtə", "hɜː", "əv"], strict=True),
    ],
)
def test_british_words(word, sounds):
    assert ipa(read_words(word, BRITISH)[0].usual) == sounds


@pytest.mark.parametrize(
    ("word", "sounds"),
    [
        ("certitude", "ˈsɜːtəˌtjuːd"),
        ("tarred", "tɑːd"),
        ("rafts", "ɹɑːfts"),
        ("nuked", "njuːkt"),
        ("slogs", "slɒɡz"),
        ("scurry", "ˈskʌɹi"),
        ("veered", "vɪəd"),
        ("vases", "ˈvɑːzɪz"),
        ("clerks", "klɑːks"),
        ("blorter", "ˈblɔːtə"),
    ],
)
def test_a_word_that_the_british_dictionary_lacks_is_derived(word, sounds):
    listed = {stem: GB.words[stem] for stem in ("vase", "clerk")}
    assert ipa(Dictionary(accent=replace(GB, words=listed)).pronounce(word)[:1]) == sounds


def test_british_words_agree_with_another_dictionary(shared):
    theirs = read_entries(shared("british/britfone.csv").read_text("utf-8").lower().replace(",", ""))

    def skeleton(word):  # the two write weak syllables differently
        return tuple(sound for sound in outline(word) if sound != "vowel")

    agreed = [
        {skeleton(GB.parse(word, entry)) for entry in theirs[word]} & set(map(skeleton, BRITISH.pronounce(word)))
        for word in sorted(filter(str.isalpha, theirs))[::8]
    ]
    assert np.mean(list(map(bool, agreed))) > 0.95


@pytest.mark.parametrize(("word", "sounds"), [("often", ["ˈɒfən", "ˈɒftən"]), ("tomato", ["təˈmɑːtəʊ"])])
def test_us_variants_hold_only_where_the_usual_sound_is_shared(word, sounds):
    assert [ipa([entry]) for entry in BRITISH.pronounce(word)] == sounds


def test_a_name_does_not_take_a_plurals_place():
    assert [ipa(BRITISH.pronounce(word)[:1]) for word in ("tours", "berkshire")] == ["tʊəz", "ˈbɑːkʃə"]


@pytest.mark.parametrize(
    ("text", "us", "gb"),
    [
        ("3/4/2024", "march fourth twenty twenty four", "the third of april twenty twenty four"),
        ("May 1", "may first", "may the first"),
        ("105", "one hundred five", "one hundred and five"),
        ("0.5", "zero point five", "nought point five"),
    ],
)
def test_dates_and_numbers(text, us, gb, dictionary):
    for own, usual in ((dictionary, us), (BRITISH, gb)):
        assert " ".join(spoken.spelling for word in read_words(text, own) for spoken in word.usual) == usual


def test_a_homograph_keeps_its_role():
    noun, verb = read_words("The record is old. They will record it.", BRITISH)[1::5]
    assert [ipa([entry]) for word in (noun, verb) for entry in word.readings[0][0]] == ["ˈɹekɔːd", "ɹɪˈkɔːd"]


@pytest.mark.parametrize(
    ("word", "us", "gb"),
    [
        ("cards", "K AA R D Z", "K AA D Z"),
        ("glass", "G L AE S", "G L AA S"),
        ("vitamin", "V AY T AH M AH N", "V IH T AH M IH N"),
        ("water", "W AO DX ER", "W AO T AH"),
        ("tune", "T UW N", "CH UW N"),
    ],
)
def test_each_accent_takes_its_own_and_either_takes_both(word, us, gb):
    marked = {code: [bool(errors_of(assess(code, word, said))) for said in (us, gb)] for code in built_in_accents()}
    assert marked == {"us": [False, True], "gb": [True, False], "either": [False, False]}


@pytest.mark.parametrize(
    ("word", "said"),
    [("far off", "F AA R"), ("far off", "F AA"), ("hot", "HH AO T"), ("beard", "B IH AH D"), ("button", "B AH N")],
)
def test_british_variants_are_right(word, said):
    assert errors_of(assess("gb", word, said)) == []


@pytest.mark.parametrize("accent", ["gb", "either"])
@pytest.mark.parametrize(
    ("word", "said", "error"),
    [("bird", "B AA D", "ja.er-a"), ("paper", "P EY P AA", "ja.er-a"), ("cart", "K AA T OW", "ja.final-vowel")],
)
def test_errors_keep_their_meaning(accent, word, said, error):
    result = assess(accent, word, said)
    assert types_of(result) == [error] and result.accent == accent


def test_a_half_voiced_last_consonant_is_british_and_a_voiceless_one_is_an_error():
    text = "Please keep bag please."
    voiced, voiceless = (make_reading(text, {2: said}) for said in ("B AE G", "B AE K"))

    def is_marked(accent, share):
        heard = np.logaddexp(voiced.emissions.log_probs + share, voiceless.emissions.log_probs)
        heard -= np.logaddexp.reduce(heard, axis=1, keepdims=True)
        pipeline, emissions = pipeline_for(accent), replace(voiced.emissions, log_probs=heard, canonical=heard)
        return bool(pipeline.analyse(pipeline.align(pipeline.prepare(voiced.samples, text), emissions)).words[2].errors)

    us, gb = (sum(is_marked(accent, share) for share in np.arange(-12, 4, 0.5)) for accent in ("us", "gb"))
    assert 0 < gb < us


def test_a_result_is_written_in_its_accent():
    word = assess("gb", "lot", "R AA T").words[2]
    assert (word.ipa, word.heard_ipa, word.syllables[0].ipa) == ("lɒt", "ɹɒt", "lɒt")


@pytest.mark.parametrize("accent", ["gb", "either"])
def test_a_rule_that_describes_natives_has_no_site(accent, plugins):
    pack, own = plugins.pack("ja"), plugins.accent(accent)
    forms = usual_forms(read_words(pack.passage, Dictionary(accent=own)), SiteFinder(pack.errors, own))
    found = {site.type for word in forms for form in word for site in form.sites}
    assert {error.type for error in pack.errors} - found == {"ja.r-deletion"}


def test_a_british_word_is_confused_with_british_words(plugins):
    finder = SiteFinder(plugins.pack("ja").errors, GB)
    found = {
        word: [t.word.spelling for t in traps(finder.forms(BRITISH.pronounce(word))[0])] for word in ("card", "hurt")
    }
    assert "cart" in found["card"] and "heart" in found["hurt"] and "hot" not in found["hurt"]


def test_advice_follows_the_accent(plugins):
    us, gb = plugins.pack("ja"), plugins.pack("ja", "gb")
    for language in ("en", "ja"):
        assert us.wording("ja.er-a", language)["advice"] != gb.wording("ja.er-a", language)["advice"]
        assert us.wording("ja.er-a", language)["title"] == gb.wording("ja.er-a", language)["title"]


def test_a_plugin_adds_an_accent(tmp_path):
    (path := tmp_path / "au.toml").write_bytes(("\ufeff" + AUSTRALIAN.replace("\n", "\r\n")).encode())
    assert errors_of(assess("au", "water", "W AO DX AH", (path,))) == []
    words = read_words("dancing car day", pipeline_for("au", (path,)).dictionary)
    assert [ipa(word.usual) for word in words] == ["ˈdænsɪŋ", "kɑː", "dæɪ"]
    with pytest.raises(CaplError, match="unknown accent 'au'"):
        Plugins().accent("au")


def test_an_accents_dictionary_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "words.csv").write_bytes('\ufeffDANCE,"d æ n s"\r\nCafé,k ə ˈf eɪ\r\n'.encode())
    (tmp_path / "xx.toml").write_text('accent = "xx"\nextends = "gb"\ndictionary = "words.csv"')
    words = read_words("dance cafe", Dictionary(accent=capl.load_accent(tmp_path / "xx.toml")))
    assert [" ".join(word.usual[0].symbols) for word in words] == ["D AE1 N S", "K AH0 F EY1"]


def test_the_hook_takes_an_accent_with_its_own_derivation(tmp_path):
    (tmp_path / "xx.toml").write_text('accent = "xx"')
    (tmp_path / "plugin.py").write_text(
        "import capl\nfronted = lambda word: [' '.join(word.symbols).replace('TH', 'F')]\n"
        "@capl.hookimpl\ndef register_accents(register):\n"
        f"    register(capl.load_accent({str(tmp_path / 'xx.toml')!r}, fronted))"
    )
    accent = Plugins([tmp_path / "plugin.py"]).accent("xx")
    assert isinstance(accent, capl.Accent) and ipa(Dictionary(accent=accent).pronounce("think")) == "fɪŋk"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("native", "natives", "unknown key 'natives'.*'native'"),
        ('"gb"', '"nz"', "'extends' must be"),
        ("-> DX", "-> QQ", "unknown phone 'QQ'"),
        ('name = "Australian English"', 'gradient = ["Z -> S / _ # T"]', "past its word"),
        ("d ˈæ n s", "dæns", "words.*unknown phone"),
        ("d ˈæ n s", "", "no phones"),
        ('name = "Australian English"', 'dictionary = "gone.dict"', "gone.dict"),
        ('name = "Australian English"', "format = 2", "upgrade capl"),
    ],
)
def test_a_bad_accent_names_the_file_and_the_fault(old, new, message, tmp_path):
    (tmp_path / "bad.toml").write_text(AUSTRALIAN.replace(old, new), "utf-8")
    with pytest.raises(PluginError, match=f"bad.toml.*{message}"):
        Plugins([tmp_path / "bad.toml"])
