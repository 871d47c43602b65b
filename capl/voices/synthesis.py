"""Makes synthetic speech with known errors, labelled as spoken: invented accents, and stress on another syllable."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.files import write_atomically
from capl.core.frames import RATE
from capl.core.progress import track
from capl.packs.sites import Form, SiteFinder
from capl.text.accents import built_in_accents
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words
from capl.voices import load_voice
from capl.voices.accents import Accent, move_stress
from capl.voices.engines import HEARD_AS, Phrase

Style = Literal["phrases", "katakana", "words", "british"]

_USUALLY_WEAK = {"a", "an", "and", "the", "to", "of", "was", "for", "can", "from", "as", "at"}
_FILLERS, _FILLER_RATE = ("um", "uh"), 0.15  # read speech has none, and learners have many
_WITHOUT_ENTRY = {"AA": "ɑː", "AO": "ɔː", "ER": "ɜː"}  # for a vowel that an invented accent brought in
_NO_ERRORS = SiteFinder(())

_LINK_WORDS = {"the": "DH AH0", "a": "AH0", "of": "AH0 V", "to": "T AH0", "in": "IH0 N", "and": "AH0 N D"}
_LINK_WORDS |= {"is": "IH0 Z", "was": "W AH0 Z", "my": "M AY0", "we": "W IY0", "so": "S OW1"}
_REDUCED = ("AH", "ER")
_MOVED_SHARE = 0.75


class SpokenPhrase(NamedTuple):
    samples: np.ndarray
    speaker: str | None
    text: str
    phrase: Phrase


def natural_forms(text: str, dictionary: Dictionary, finder: SiteFinder = _NO_ERRORS) -> list[Form]:
    """One form for each spoken word, with the commonest function words in their weak forms."""
    spoken = [alternatives for word in read_words(text, dictionary) for alternatives in word.readings[0]]
    forms = []
    for alternatives in spoken:
        options = finder.forms(alternatives)
        is_weak = len(spoken) > 1 and alternatives[0].spelling in _USUALLY_WEAK
        forms.append(next((f for f in options if is_weak and not any(f.pronunciation.stress)), options[0]))
    return forms


def _prompt(texts: Sequence[list[str]], vocabulary: Sequence[str], rng: np.random.Generator) -> str:
    """Parts of sentences, or unrelated words, which break the habit of guessing from context."""
    kind = rng.random()
    if kind < 0.35:
        count = rng.integers(1, 3) if kind < 0.1 else rng.integers(6, 11)
        return " ".join(vocabulary[index] for index in rng.integers(len(vocabulary), size=count))
    words: list[str] = []
    while len(words) < 15:
        sentence = texts[int(rng.integers(len(texts)))]
        start = rng.integers(max(1, len(sentence) - 6))
        words += sentence[start : start + 7]
        if rng.random() < _FILLER_RATE:
            words.append(str(rng.choice(_FILLERS)))
    return " ".join(words)


def with_british_vowels(said: Sequence[str], word: Pronunciation) -> tuple[str, ...]:
    """`said` is the word in ARPAbet, perhaps with errors. Its British vowels become IPA with a stress digit."""
    shown = {symbol: ipa for symbol, ipa in zip(word.symbols, word.ipa, strict=True) if ipa in HEARD_AS}
    vowels = [shown.get(symbol) or _WITHOUT_ENTRY.get(symbol[:-1]) for symbol in said]
    return tuple(vowel + symbol[-1] if vowel else symbol for vowel, symbol in zip(vowels, said, strict=True))


def heard_labels(spoken: Sequence[str]) -> tuple[str, ...]:
    """In ARPAbet alone."""
    phones = []
    for symbol in spoken:
        if heard := HEARD_AS.get(symbol[:-1]):
            first, *others = heard.split()
            phones += [first + symbol[-1], *(f"{other}0" for other in others)]
        else:
            phones.append(symbol)
    return tuple(phones)


def accented_phrases(voice_name: str, texts: Sequence[str], style: Style, seed: int) -> Iterator[SpokenPhrase]:
    """Endless phrases, each in a new accent over US or British English, or in katakana English; or words alone."""
    voice, rng, is_british = load_voice(voice_name), np.random.default_rng(seed), style == "british"
    dictionary = Dictionary(accent=built_in_accents()["gb" if is_british else "us"])
    sentences = [known for text in texts if (known := [word for word in text.lower().split() if word in cmudict()])]
    vocabulary = sorted({word for sentence in sentences for word in sentence})
    if not vocabulary:
        raise CaplError("the texts hold no word of the dictionary")
    counts = Counter(word for sentence in sentences for word in sentence)
    # Drills are of short, common words.
    shares = np.array([counts[word] ** 0.5 / max(len(word), 4) ** 2 for word in vocabulary])
    while True:
        if style == "words":
            text, slowness = str(rng.choice(vocabulary, p=shares / shares.sum())), rng.uniform(0.95, 1.4)
        else:
            text, slowness = _prompt(sentences, vocabulary, rng), rng.uniform(0.9, 1.2)
        accent = Accent.katakana() if style == "katakana" else Accent.random(rng)
        words = [form.pronunciation for form in natural_forms(text, dictionary)]
        phrase = [accent.say(word, voice.has_flap and not is_british, rng) for word in words]
        if is_british:
            phrase = list(map(with_british_vowels, phrase, words))
        yield SpokenPhrase(voice.speak(phrase, slowness, rng), voice_name, text, list(map(heard_labels, phrase)))


def write_speech(phrases: Iterable[SpokenPhrase], minutes: float, folder: Path) -> Path:
    """Write recordings, and return a table whose `spoken` column holds the phones that were said."""
    rows: list[str] = []
    seconds = 0.0
    for samples, speaker, text, phrase in track(phrases, f"Writing {folder.name}"):
        name, spoken = f"{len(rows):06}.flac", " | ".join(map(" ".join, phrase))
        write_atomically(folder / name, encode(samples, "flac", "flac"))
        rows.append(json.dumps({"audio": name, "speaker": speaker, "text": text, "spoken": spoken}) + "\n")
        if (seconds := seconds + len(samples) / RATE) >= 60 * minutes:
            break
    write_atomically(folder / "speech.jsonl", "".join(rows))
    return folder / "speech.jsonl"


def has_full_vowels(word: Pronunciation) -> bool:
    """Whether no vowel is a schwa, so that only length, loudness and pitch show the stress."""
    return not any(phone in _REDUCED and level == 0 for phone, level in zip(word.phones, word.stress, strict=True))


def weak_vowels(word: Pronunciation) -> list[int]:
    return [index for index, level in enumerate(word.stress) if level == 0]


def stress_drills(voice_name: str, texts: Sequence[str], seed: int) -> Iterator[SpokenPhrase]:
    """Endless strings of long words from the texts, most stressed wrongly, so that knowing a word is no help."""
    voice, dictionary, rng = load_voice(voice_name), Dictionary(), np.random.default_rng(seed)
    counts = Counter(word for text in texts for word in text.lower().split() if word in dictionary)
    known = [dictionary.pronounce(word)[0] for word in sorted(counts)]
    words = [word for word in known if 1 in word.stress and weak_vowels(word) and len(word.syllable_starts) <= 4]
    if not words:
        raise CaplError("the texts hold no word of two syllables")
    weights = np.array([counts[word.spelling] ** 0.5 * (3 if has_full_vowels(word) else 1) for word in words])
    for size in itertools.cycle((6, 5, 6, 3, 6, 1)):
        said: list[Pronunciation] = []
        for index in rng.choice(len(words), size, p=weights / weights.sum()):
            if size > 1 and rng.random() < 0.5:
                link = str(rng.choice(list(_LINK_WORDS)))
                said.append(Pronunciation.parse(link, _LINK_WORDS[link]))
            word = words[index]
            said.append(move_stress(word, rng.choice(weak_vowels(word))) if rng.random() < _MOVED_SHARE else word)
        phrase = [word.symbols for word in said]
        samples = voice.speak(phrase, rng.uniform(0.85, 1.15), rng)
        yield SpokenPhrase(samples, voice_name, " ".join(word.spelling for word in said), phrase)
