"""The drawings for one change, the expected sound beside the one heard, each with its description."""

from dataclasses import dataclass

from capl.core.errors import CaplError
from capl.core.phones import CONSONANTS, TABLE
from capl.packs.sound_change import SoundChange
from capl.practice.mouth.drawing import Drawing, draw
from capl.practice.mouth.posture import Posture, posture_of, vowel_features
from capl.report.wording import Wording
from capl.text.accents import Accent


@dataclass(frozen=True)
class Figure:
    is_expected: bool
    ipa: str
    drawing: Drawing
    description: list[str]


def figures(change: SoundChange, accent: Accent, say: Wording) -> list[Figure]:
    expected, heard = change.expected.split(), change.heard.split()
    if not set(expected + heard) <= TABLE.keys():
        raise CaplError(f"there is no drawing of {change.expected!r} said as {change.heard!r}")
    stress = 0 if change.weak or change.role != "nucleus" else 1  # a vowel in a consonant's place has none
    sounds = [
        (True, phone, (len(expected) == 1 and change.symbol) or accent.symbol(phone, stress)) for phone in expected
    ]
    sounds += [(False, phone, accent.symbol(phone, stress)) for phone in heard]
    return [_figure(*sound, change.role == "coda", say) for sound in sounds]


def _figure(is_expected: bool, phone: str, symbol: str, in_coda: bool, say: Wording) -> Figure:
    posture = posture_of(phone, symbol, in_coda)
    if phone in CONSONANTS:
        description = _consonant(CONSONANTS[phone], posture, say)
    else:
        description = _vowel(vowel_features(phone, symbol), posture, say)
    return Figure(is_expected, symbol, draw(posture), description)


def _consonant(features: dict, posture: Posture, say: Wording) -> list[str]:
    place, manner = features["place"], features["manner"]
    places = {
        "labial": say("Lips together"),
        "labial glide": say("Back of the tongue high"),
        "labiodental": say("Lower lip on the upper teeth"),
        "dental": say("Tongue tip between the teeth"),
        "alveolar": say("Tongue tip on the ridge behind the teeth"),
        "alveolar fricative": say("Tongue tip close to the ridge behind the teeth"),
        "alveolar rhotic": say("Tongue pulled back, its tip touching nothing"),
        "palatal": say("Tongue raised just behind the ridge"),
        "palatal glide": say("Tongue close to the roof of the mouth"),
        "velar": say("Back of the tongue on the soft palate"),
        "glottal": say("Mouth ready for the next vowel"),
    }
    manners = {
        "stop": say("The air is stopped"),
        "fricative": say("The air keeps flowing"),
        "affricate": say("The air is stopped, then flows"),
        "nasal": say("The air goes through the nose"),
        "lateral": say("The air passes the sides of the tongue"),
        "flap": say("One quick tap"),
    }
    how = manners.get(manner) or _lips(posture, say)
    return [
        places.get(f"{place} {manner}", places[place]),
        how,
        say("With voice") if posture.voiced else say("No voice"),
    ]


def _vowel(features: dict, posture: Posture, say: Wording) -> list[str]:
    if features.get("rhotic"):
        return [say("Tongue pulled back, its tip touching nothing"), say("Mouth nearly closed"), _lips(posture, say)]
    height = features["height"]
    openings = [
        (3, say("Tongue high and tense")),
        (2.5, say("Tongue fairly high and relaxed")),
        (1.5, say("Tongue at middle height")),
        (1, say("Tongue fairly low")),
        (0, say("Tongue low, jaw open")),
    ]
    backness = [say("Toward the front"), say("In the centre"), say("Toward the back")][features["back"]]
    moves = [say("Then glide to the dotted line")] if posture.ends_as else []
    return [next(words for least, words in openings if height >= least), backness, _lips(posture, say), *moves]


def _lips(posture: Posture, say: Wording) -> str:
    shapes = {
        "spread": say("Lips spread"),
        "a little rounded": say("Lips a little rounded"),
        "rounded": say("Lips tightly rounded"),
    }
    return shapes.get(posture.lips, say("Lips relaxed"))
