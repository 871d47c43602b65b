"""The drawings, held to what a phonetician checks first."""

import re

import numpy as np
import pytest

from capl.core.phones import CONSONANTS, PHONES
from capl.packs.sound_change import SoundChange
from capl.practice import mouth
from capl.practice.mouth import figures, posture_of
from capl.report.pages import render
from capl.report.wording import Wording

ROOF = np.array([(51, 79), (60, 75), (68, 66), (85, 58), (105, 56), (125, 59), (142, 64)])


def nearest_to_the_roof(phone):
    """The narrowest gap, and how far back it is."""
    tongue = posture_of(phone).tongue[:5]
    gaps = tongue[:, 1] - np.interp(tongue[:, 0], *ROOF.T)
    return gaps.min(), tongue[gaps.argmin(), 0]


def test_stops_close_the_mouth_and_fricatives_only_narrow_it():
    assert all(nearest_to_the_roof(phone)[0] <= 1 for phone in ("T", "D", "N", "L", "DX", "CH", "JH", "K", "G", "NG"))
    assert all(3 < nearest_to_the_roof(phone)[0] < 8 for phone in ("S", "Z", "SH", "ZH", "Y", "W"))
    assert nearest_to_the_roof("R")[0] > 8
    places = [nearest_to_the_roof(phone)[1] for phone in ("S", "SH", "Y", "K")]
    assert places == sorted(set(places))
    assert {phone for phone in CONSONANTS if posture_of(phone).nasal} == {"M", "N", "NG"}


@pytest.mark.parametrize("vowels", [["IY", "IH", "EH", "AE"], ["UW", "UH", "AO", "AA"]])
def test_the_tongue_and_jaw_drop_from_high_vowels_to_low_ones(vowels):
    postures = list(map(posture_of, vowels))
    assert np.all(np.diff([(own.tongue[:, 1].min(), own.jaw) for own in postures], axis=0) > 0)


@pytest.mark.parametrize("accent", ["us", "gb"])
def test_no_two_phones_are_drawn_alike(plugins, accent):
    say, drawn = Wording(plugins.pack("ja"), "ja"), set()
    for phone in PHONES:
        change = SoundChange(phone, "", "onset" if phone in CONSONANTS else "nucleus")
        [figure] = figures(change, plugins.accent(accent), say)
        assert not any(line.isascii() for line in figure.description)
        html = render("mouths.html", say, mouth=mouth, figures=[figure], was_heard=True)
        assert "nan" not in html
        drawn.add(tuple(re.findall(r' d="(.*?)"', html)))
    assert len(drawn) == len(PHONES)


def test_british_vowels_are_their_own():
    assert posture_of("AA", "ɒ").lips != posture_of("AA", "ɑː").lips
    assert posture_of("ER", "ɜː").tongue[0, 1] > posture_of("ER", "ɝ").tongue[0, 1] + 15  # the tip stays down
