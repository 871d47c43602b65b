import numpy as np
import pytest
from conftest import TEN
from scipy.special import log_softmax

from capl.alignment.align import align
from capl.alignment.graph import EPSILON
from capl.alignment.network import Costs, build_network
from capl.analysis.sounds.changes import list_changes
from capl.analysis.sounds.stored import LineCalibration
from capl.analysis.sounds.verdicts import verdicts
from capl.analysis.words.script import count_sites
from capl.audio.conditions import Conditions
from capl.core.emissions import Emissions
from capl.core.phones import LABEL_OF, LABELS
from capl.packs.sites import SiteFinder, apply_variants, usual_forms
from capl.text.vocabulary import everyday_words
from capl.text.words import read_words


@pytest.fixture(scope="module")
def finder(plugins):
    return SiteFinder(plugins.pack("ja").errors)


@pytest.fixture
def hear(finder, dictionary):
    """Aligns a text with the output of an ideal recognizer that heard these phones. "." is a pause."""

    def hear(text, phones):
        symbols = [frame for phone in phones.split() for frame in (["."] * 20 if phone == "." else [phone, "", ""])]
        labels = [LABEL_OF.get(symbol, 0) for symbol in symbols]
        log_probs = log_softmax(16 * np.eye(len(LABELS))[labels], axis=1)
        sound = Emissions(log_probs, log_probs, np.zeros((len(symbols), 0)), np.zeros((len(symbols), 2)))
        alignment = align(read_words(text, dictionary), finder, sound, np.array(symbols) == ".", Costs())
        changes, calibration = list_changes(alignment.spoken, sound.embedding), LineCalibration()
        found = verdicts(changes, calibration.weigh(changes, Conditions(0, 0)), calibration.limits.mark)
        return alignment, sorted(verdict.type for word in found for verdict in word if verdict.is_error)

    return hear


@pytest.mark.parametrize(
    ("word", "said", "error"),
    [
        ("would", "UH D", "wy-deletion"),
        ("year", "IH R", "wy-deletion"),
        ("choose", "SH UW Z", "ch-sh"),
        ("paper", "P EY P AA", "er-a"),
        ("road", "L OW D", "r-l"),
        ("road", "DX OW D", "r-l"),
        ("student", "S T UW D EH N T", "non-reduction"),
        ("problem", "P R AA V L AH M", "v-b"),
        ("let", "L EH T OW", "final-vowel"),
        ("let", "L EH T AH", "final-vowel"),
        ("study", "S UH T AH D IY", "ccv-vowel"),
        ("active", "AE K UH T IH V", "vcc-vowel"),
        ("fire", "HH AY ER", "f-h"),
        ("who", "F UW", "f-h"),
    ],
)
def test_the_papers_examples(word, said, error, hear):
    assert hear(word, said)[1] == [f"ja.{error}"]


def test_errors_combine_within_a_word(hear):
    assert hear("drive", "D OW L AY B UH")[1] == ["ja.ccv-vowel", "ja.final-vowel", "ja.r-l", "ja.v-b"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("water", "W AA DX ER"),
        ("ask her", "AE S K ER"),
        ("last time", "L AE S T AY M"),
        ("did you", "D IH JH UW"),
        ("button", "B AH N"),
        ("this ship", "DH IH SH IH P"),
        ("2026", "T UW TH AW Z AH N D AH N T W EH N IY S IH K S"),
    ],
)
def test_what_natives_say_is_no_error(text, said, hear):
    alignment, errors = hear(text, said)
    assert (errors, alignment.extra) == ([], ())


@pytest.mark.parametrize("said", ["K AE M", "AE P", "K S AE P"])
def test_an_unnamed_error_is_other(said, hear):
    assert hear("cap", said)[1] == ["other"]


def test_skips_and_extra_speech_blame_no_word(hear):
    alignment, errors = hear("dogs never like green fish", "D AO G Z L AY K . AH . G R IY N F IH SH F IH SH")
    assert [word.word for word in alignment.spoken] == [0, 2, 3, 4]
    assert (len(alignment.extra), errors) == (2, [])


def test_the_network_grows_linearly(finder, dictionary):
    sizes = [len(build_network(read_words("strengths " * n, dictionary), finder).graph.label) for n in (10, 20, 30)]
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0] < 3000


@pytest.mark.parametrize("seed", range(20))
def test_any_text_gives_an_ordered_graph_whose_sites_are_not_native(seed, finder, dictionary):
    words = read_words(" ".join(np.random.default_rng(seed).choice(everyday_words()[:3000], 6)), dictionary)
    network = build_network(words, finder)
    graph = network.graph
    assert (np.diff(graph.source) >= 0).all()
    assert (graph.target > graph.source)[graph.label == EPSILON].all()
    for place in network.places:
        form = place.form
        variants = [site.variant(index) for site in form.sites for index in range(len(site.outcomes))]
        accepted = {word.phones for word in words[place.word].readings[place.reading][place.spoken]}
        assert len(set(variants)) == len(variants) and not set(variants) & set(form.native)
        assert not accepted & {apply_variants(form.pronunciation.phones, [variant]) for variant in variants}


def test_the_passage_has_eight_sites_of_each_of_the_ten(plugins, finder, dictionary):
    pack = plugins.pack("ja")
    words = read_words(pack.passage, dictionary)
    counts = count_sites(usual_forms(words, finder), pack)
    assert min(counts[name] for name in TEN) >= 8, counts
    assert 120 <= len(words) <= 170


@pytest.mark.parametrize(
    ("text", "said", "expected", "heard"),
    [
        ("we walk home", "W IY W AO K IH NG HH OW M", (), ("IH", "NG")),
        ("we support them", "W IY S AH P AO R DX AH D DH EH M", (), ("AH", "D")),
        ("a quick step", "AH K W IH K L IY S T EH P", (), ("L", "IY")),
        ("feel happy now", "F IY L AH N HH AE P IY N AW", (), ("AH", "N")),
        ("stop walking home", "S T AA P W AO K HH OW M", ("IH", "NG"), ()),
    ],
)
def test_an_added_or_lost_syllable_belongs_to_its_word(text, said, expected, heard, hear):
    alignment, errors = hear(text, said)
    form, evidence = alignment.spoken[1].form, alignment.spoken[1].evidence
    site = form.sites[-1]
    assert (form.pronunciation.phones[site.start : site.end], site.outcomes) == (expected, (heard,))
    assert evidence.outcomes[-1] > 10 and (errors, alignment.extra) == (["other"], ())


@pytest.mark.parametrize("extra", ["AH M", "IH N", "W AO K", "DH AH", ". L IY ."])
def test_a_filler_a_repeat_or_an_extra_word_is_no_ending(extra, hear):
    alignment, errors = hear("we walk home", f"W IY W AO K {extra} HH OW M")
    assert len(alignment.extra) == 1 and errors == []


def test_a_hum_is_no_sound_of_the_next_word(hear):
    alignment, errors = hear("we saw cats", "W IY S AO . M K AE T S")
    assert len(alignment.extra) == 1 and errors == []
