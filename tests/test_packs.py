import os
import subprocess
import sys
from collections import Counter

import pytest
from conftest import NATIVE, NATIVE_TEXT, ROOT, TEN, errors_of
from factories import make_reading, make_result
from hypothesis import given, settings
from hypothesis import strategies as st

import capl
from capl import CaplError, PluginError, Pronunciation, load_pack, parse_rule
from capl.packs.check import check_pack
from capl.packs.hooks import Plugins
from capl.packs.sites import SiteFinder, apply_variants, usual_forms
from capl.text.vocabulary import everyday_word
from capl.text.words import read_words

FRENCH = ROOT / "examples/french.toml"
PACK = 'l1 = "xx"\n[[error]]\nid = "one"\ntitle = "One"\nrules = ["F -> P"]\n'
PIECES = [*"ST0→/_#.|{},<  ", "ah0", "->", " -> ", "<vowel>", "<!coda>", "<x>"]
STRANGE = Pronunciation.parse("strangest", "S T R EY1 N JH AH0 S T")


@pytest.mark.parametrize(
    ("rule", "results"),
    [
        ("S -> TH / # _", ["TH T R EY N JH AH S T"]),
        ("T<coda> -> 0", ["S T R EY N JH AH S"]),
        ("0 -> UH / <consonant> _ #", ["S T R EY N JH AH S T UH"]),
        ("<vowel><unstressed> -> EH|IY", ["S T R EY N JH EH S T", "S T R EY N JH IY S T"]),
        ("{ey1, ow} → eh", ["S T R EH N JH AH S T"]),
        ("T R -> CH", ["S CH EY N JH AH S T"]),
        ("JH -> D Z / . _", ["S T R EY N D Z AH S T"]),
        ("S -> Z / <!vowel> _", []),
        ("<voiced> -> <voiceless>", ["S T R EY N CH AH S T"]),
        ("<obstruent><coda> -> <voiced> / _ #", ["S T R EY N JH AH S D"]),
        ("S T -> <voiced> <voiced> / # _", ["Z D R EY N JH AH S T"]),
        ("<stop> -> <fricative>|0 / _ R", ["S S R EY N JH AH S T", "S R EY N JH AH S T"]),
        ("JH -> <nasal>", [f"S T R EY N {nasal} AH S T" for nasal in ("M", "N", "NG")]),
    ],
)
def test_rules(rule, results):
    assert [" ".join(apply_variants(STRANGE.phones, [v])) for v in parse_rule(rule).apply(STRANGE)] == results


@settings(derandomize=True, deadline=None, max_examples=1500, database=None)
@given(
    st.text(max_size=12)
    | st.lists(st.sampled_from(PIECES)).map("".join)
    | st.from_regex(r"(S|0|T R|<any>) -> (0|Z|<stop>|K [S|0]{1,3})( / [#.S ]{0,4}_[#.T ]{0,4})?", fullmatch=True)
)
def test_any_rule_is_applied_or_refused(text):
    try:
        rule = parse_rule(text)
    except CaplError as error:
        assert repr(text) in str(error)
        return
    assert all(0 <= v.start <= v.end <= len(STRANGE.phones) for v in rule.apply(STRANGE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("F -> P", "FF -> P", "'one'.*unknown phone 'FF'.*'F'"),
        ("F -> P", "F -> P / <vowl> _", "'one'.*unknown class 'vowl'.*'vowel'"),
        ("F -> P", "F P", "'one'.*malformed"),
        ("title", "titel", "'one'.*unknown key 'titel'.*'title'"),
        ('["F -> P"]', '"F -> P"', "'one'.*must be a list"),
        ("rules", 'rules = ["V -> B"]\n[[error]]\nid = "one"\ntitle = "Two"\nrules', "'one'.*duplicate id"),
        ('l1 = "xx"', 'format = 9\nl1 = "xx"', "upgrade capl"),
        ('"One"', "“One”", "straight quotes"),
        ('title = "One"', "", "'one'.*'title' is missing"),
        ('"F -> P"', "1", "'one'.*each item of 'rules' must be text"),
        ('id = "one"', "id = 7", "'id' must be text"),
        ("rules", 'translations.de.titel = "x"\nrules', "'one'.*unknown key 'titel'.*'title'"),
        ("rules", "level_shape = [1, 2]\nrules", "'one'.*five positive numbers"),
        ('l1 = "xx"', 'l1 = "xx"\npasage = ""', "unknown key 'pasage'.*'passage'"),
        ('l1 = "xx"', 'l1 = "xx"\ninterface.de = 1', "'de' must be a table"),
        ("[[error]]", "[error]", "'error' must be a list"),
        ("F -> P", "F -> P spelled", "'one'.*give letters"),
        ("F -> P", "0 -> P spelled f", "'one'.*no spelling"),
    ],
)
def test_a_bad_pack_names_the_file_and_the_fault(old, new, message, tmp_path):
    (tmp_path / "bad.toml").write_text(PACK.replace(old, new), "utf-8")
    with pytest.raises(CaplError, match=f"bad.toml.*{message}"):
        Plugins([tmp_path / "bad.toml"])


def test_a_pack_as_windows_saves_it(tmp_path):
    (tmp_path / "pack.toml").write_bytes(("\ufeff" + PACK.replace("F -> P", "f → p").replace("\n", "\r\n")).encode())
    rule = load_pack(tmp_path / "pack.toml").errors[0].rules[0]
    assert (rule.target, rule.outcomes) == (parse_rule("F -> P").target, (("P",),))


def test_built_in_packs(plugins):
    assert list(plugins.pack("ja").types[:10]) == TEN
    assert all(error.translations["ja"].keys() == {"title", "advice"} for error in plugins.pack("ja").errors)
    with pytest.raises(CaplError, match="unknown L1 'jp'.*'ja'"):
        plugins.pack("jp")


@pytest.mark.parametrize("l1", ["ja", "zh", "ko", "es", "ar", "hi", "vi", "none"])
def test_each_error_has_advice_a_source_and_eight_sites_in_the_passage(l1, plugins, dictionary):
    pack = plugins.pack(l1)
    forms = usual_forms(read_words(pack.passage, dictionary), SiteFinder(pack.errors))
    sites = Counter(site.type for word in forms for form in word for site in form.sites)
    assert [error.id for error in pack.errors if not (error.advice and error.source and sites[error.type] >= 8)] == []


@pytest.mark.parametrize(
    ("l1", "word", "said", "error"),
    [
        ("ja", "they", "D EY", "dh-d"),
        ("ja", "bag", "B AE K", "final-devoicing"),
        ("ja", "door", "D AO", "r-deletion"),
        ("ja", "paper", "P EY P AA", "er-a"),
        ("ja", "love", "L AO V", "spelled-o"),
        ("ja", "sheep", "S IY P", "s-sh"),
        ("ar", "park", "B AA R K", "p-b"),
        ("hi", "west", "V EH S T", "v-w"),
        ("vi", "feel", "F IY N", "final-l"),
        ("none", "think", "T IH NG K", "th"),
        ("zh", "bird", "B AH D", "r-deletion"),
        ("ko", "rise", "R AY S", "final-devoicing"),
        ("es", "verb", "V EH R B", "er-e"),
    ],
)
def test_packs_name_what_their_speakers_say(l1, word, said, error):
    result = make_result(f"Say {word} again.", {1: said}, l1)
    assert [found.type for found in result.words[1].errors] == [f"{l1}.{error}"]


def test_a_medial_consonant_is_no_final_one():
    errors = make_result("Say admit again.", {1: "AH T M IH T"}).words[1].errors
    assert [error.type for error in errors if error.expected == "D"] == ["other"]


@pytest.mark.parametrize(
    ("code", "languages"),
    [
        ("ja", ["ja", " JA ", "jpn", "ja-JP", "ja_JP", "Japanese", "日本語", "ｊａ"]),
        ("zh", ["zh-Hans-CN", "Chinese", "Mandarin Chinese", "Chinese (Mandarin)"]),
        ("es", ["Spanish (Mexico)", "es-419", "Español"]),
        ("none", ["Thai", "Cantonese", "Chinese (Cantonese)", "Javanese", "none", ""]),
    ],
)
def test_a_class_list_names_a_language_in_many_ways(code, languages, plugins):
    assert {plugins.pack_for(language) for language in languages} == {code}


def test_every_pack_words_stress_and_other(plugins):
    french, japanese = load_pack(FRENCH), plugins.pack("ja")
    assert french.types[-2:] == ("stress", "other")
    for name in ("stress", "other"):
        assert all(french.wording(name).values()) and japanese.wording(name) == french.wording(name)
        assert not any(text.isascii() for text in japanese.wording(name, "ja").values())


def test_a_rule_may_look_at_the_spelling():
    rule = parse_rule("AH -> AO / _ M spelled o|ou")
    assert rule.apply(Pronunciation.parse("some", "S AH1 M")) == [(1, 2, ("AO",))]
    assert rule.apply(Pronunciation.parse("sum", "S AH1 M")) == []


def test_the_commonest_word_with_some_phones():
    assert everyday_word(["R", "AY", "T"]) == "right"
    assert everyday_word(["R", "AY", "T"], unlike="right") == "write"
    assert everyday_word(["SH", "IH", "T"]) is None and everyday_word(["JH", "IH", "M"]) == "gym"


def test_check_warns_of_mistakes(tmp_path):
    rules = {"first": "F -> P", "again": "F -> P / # _", "never": "NG -> N / # _ ZH", "native": "T -> 0 / _ #"}
    errors = [f'[[error]]\nid = "{name}"\ntitle = "t"\nrules = ["{rule}"]\n' for name, rule in rules.items()]
    (tmp_path / "pack.toml").write_text('l1 = "xx"\n' + "".join(errors))
    first, again, never, native = check_pack(load_pack(tmp_path / "pack.toml"))
    assert first.examples and not first.warnings
    assert "overlaps xx.first" in again.warnings[0]
    assert "never fires" in never.warnings[0]
    assert "natives say" in native.warnings[0]


def test_check_warns_of_lists_that_look_paired(tmp_path):
    (tmp_path / "pack.toml").write_text(PACK.replace("F -> P", "B|G -> P|K"))
    assert "to pair them" in check_pack(load_pack(tmp_path / "pack.toml"))[0].warnings[0]


def test_a_new_pack_works_at_once_beside_another():
    text, said = "I can see it in that light, said the man at home.", {11: "OW M"}
    heard = make_reading(text, said)
    beside = capl.load("fr", plugins=[FRENCH])
    french = beside.analyse(beside.align(heard, heard.emissions))
    assert errors_of(french) == [("home", "fr.h-deletion", 0, None)]
    assert french.intelligibility.general and beside.pool([french] * 2)[0].priorities[0].type == "fr.h-deletion"
    assert errors_of(make_result(text, said)) == [("home", "other", 0, None)]


@pytest.mark.parametrize(
    "body",
    [
        "raise ValueError('boom')",
        "@hook\ndef register_error_types(register): raise ValueError('boom')",
        "@hook\ndef register_error_type(register): pass",
        "@hook\ndef register_error_types(register): register(capl.ErrorType('ja', 'x', 'X', find=lambda w: 1 / 0))",
        "@hook\ndef register_feature_extractors(register): register(capl.FeatureExtractor('x', lambda u: [{}]))",
    ],
)
def test_a_failing_plugin_is_named(body, tmp_path):
    (tmp_path / "faulty.py").write_text(f"import capl\nhook = capl.hookimpl\n{body}\n")
    with pytest.raises(PluginError, match="faulty"):
        capl.load(plugins=[tmp_path / "faulty.py"])(NATIVE, NATIVE_TEXT)


def test_the_example_package_installs_and_runs(tmp_path):
    install = [
        "install",
        "-q",
        "--no-build-isolation",
        "--no-deps",
        "--target",
        tmp_path,
        ROOT / "examples/capl-french",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    command = [sys.executable, "-m", "capl", "assess", NATIVE, "--text", NATIVE_TEXT, "--l1", "fr", "--format", "json"]
    output = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True, capture_output=True)
    assert b'"fr.ch-sh"' in output.stdout and b'"rate.phones_per_second"' in output.stdout


def test_the_engine_names_no_first_language():
    files = [path for path in (ROOT / "capl").rglob("*") if path.suffix in (".py", ".html", ".js")]
    recipe = {
        ROOT / "capl/lab/train",
        ROOT / "capl/lab/experiment",
    }  # it fits the shipped packs, and names their corpora
    recipe.add(ROOT / "capl/corpus/japanese_words.py")
    files = [path for path in files if recipe.isdisjoint([path, *path.parents])]
    assert files and not [path for path in files if "japan" in path.read_text("utf-8").lower()]
