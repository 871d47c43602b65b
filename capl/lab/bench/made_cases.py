"""Cases whose errors are known because we made them: synthetic phrases with their clean twins, and moved stress."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.analysis.stress import accepted_syllables
from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.files import write_atomically
from capl.core.progress import track
from capl.corpus.cases import Case, Label
from capl.corpus.recording import Recording
from capl.packs.pack import STRESS
from capl.packs.sites import Form, Site, SiteFinder
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.tokens import split_words
from capl.text.words import Word, read_words
from capl.voices import load_voice
from capl.voices.accents import with_stress
from capl.voices.synthesis import has_full_vowels, move_stress, natural_forms, weak_vowels

_PHRASE_WORDS = 5
_MAX_PHRASES = 4000
_REPEATS = 3  # of one word


def _phrases(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
    phrases = []
    for text in texts:
        words = [token.text.lower() for token in split_words(text)]
        stretches = [words[start : start + _PHRASE_WORDS] for start in range(0, len(words), _PHRASE_WORDS)]
        phrases += [" ".join(s) for s in stretches if all(w in cmudict() and w.replace("'", "").isalpha() for w in s)]
    return [phrases[index] for index in rng.permutation(len(phrases))[:_MAX_PHRASES]]


def sayable(site: Site, has_flap: bool) -> list[int]:
    return [index for index, said in enumerate(site.outcomes) if has_flap or "DX" not in said]


def speak_twins(voice_name: str, texts: Sequence[str], finder: SiteFinder, per_type: int, folder: Path) -> list[Case]:
    """The recordings are written to `folder`. No word is used twice for one error."""
    voice, dictionary, rng = load_voice(voice_name), Dictionary(), np.random.default_rng(0)
    chosen: dict[str, dict[str, tuple[str, list[Form], int, Site]]] = {error.type: {} for error in finder.errors}
    for text in _phrases(texts, rng):
        forms = natural_forms(text, dictionary, finder)
        for index, form in enumerate(forms):
            for site in form.sites:
                if len(chosen[site.type]) < per_type and sayable(site, voice.has_flap):
                    chosen[site.type].setdefault(form.pronunciation.spelling, (text, forms, index, site))
    cases: list[Case] = []
    for text, forms, index, site in track([item for own in chosen.values() for item in own.values()], "Speaking"):
        clean = [form.pronunciation.symbols for form in forms]
        wrong = with_stress(forms[index].pronunciation, [site.variant(sayable(site, voice.has_flap)[0])])
        slowness, labels = rng.uniform(1.0, 1.25), (Label(index, site.type),)
        for phrase, known in (([*clean[:index], wrong, *clean[index + 1 :]], (labels, ())), (clean, ((), labels))):
            audio = folder / f"{len(cases):05}.flac"
            write_atomically(audio, encode(voice.speak(phrase, slowness, rng), "flac", "flac"))
            cases.append(Case(Recording(audio.stem, audio, text, voice_name), *known))
    return cases


def moved_reference_cases(recordings: Sequence[Recording], dictionary: Dictionary, count: int) -> list[Case]:
    """Native speech under reference phones that move one word's stress, and under the true text as its twin."""
    cases = []
    for place, words, index, moved in _choose([own.text for own in recordings], dictionary, count, _REPEATS):
        recording = recordings[place]
        phones = tuple(" ".join(moved.symbols) if at == index else None for at in range(len(words)))
        labels = (Label(index, STRESS),)
        cases.append(Case(replace(recording, phones=phones), labels, only_word=index))
        cases.append(Case(recording, twins=labels, only_word=index))
    return sorted(cases, key=lambda case: case.recording.id)


def spoken_stress_cases(
    voice_name: str, texts: Sequence[str], dictionary: Dictionary, count: int, folder: Path
) -> list[Case]:
    """Phrases of the texts, each said into `folder` with one word's stress moved and its vowels kept."""
    voice, rng = load_voice(voice_name), np.random.default_rng(0)
    cases: list[Case] = []
    for _, words, index, moved in track(_choose(texts, dictionary, count, repeats=1), "Speaking"):
        start = max(0, index - int(rng.integers(_PHRASE_WORDS)))
        window = [[spoken.spelling for spoken in word.usual] for word in words[start : start + _PHRASE_WORDS]]
        place, text = sum(map(len, window[: index - start])), " ".join(sum(window, []))
        phrase = [form.pronunciation.symbols for form in natural_forms(text, dictionary)]
        phrase[place] = moved.symbols
        audio = folder / f"stress-{len(cases):05}.flac"
        write_atomically(audio, encode(voice.speak(phrase, rng.uniform(1.0, 1.25), rng), "flac", "flac"))
        cases.append(Case(Recording(audio.stem, audio, text, voice_name), (Label(place, STRESS),)))
    return cases


def _choose(
    texts: Sequence[str], dictionary: Dictionary, count: int, repeats: int
) -> list[tuple[int, tuple[Word, ...], int, Pronunciation]]:
    """The index of a text, its words, the index of one of them, and that word with its stress moved."""
    rng = np.random.default_rng(0)
    used: Counter[str] = Counter()
    chosen = []
    for place in rng.permutation(len(texts)).tolist():
        try:
            words = read_words(texts[place], dictionary)
        except CaplError:
            continue
        for index, word in enumerate(words):
            if (moves := list(_moves(word))) and used[word.usual[0].spelling] < repeats:
                used[word.usual[0].spelling] += 1
                chosen.append((place, words, index, moves[rng.integers(len(moves))]))
                if len(chosen) == count:
                    return chosen
    return chosen


def _moves(word: Word) -> Iterator[Pronunciation]:
    """For a word with full vowels and one stress, each stress that no native would give it."""
    if len(word.readings) != 1 or len(word.usual) != 1 or word.guessed or word.optional:
        return
    usual, entries = word.usual[0], word.readings[0][0]
    if [level for level in usual.stress if level] != [1] or not has_full_vowels(usual):
        return
    accepted = accepted_syllables(usual, entries, ends_phrase=False, is_given=False)
    vowels = [index for index, level in enumerate(usual.stress) if level is not None]
    yield from (move_stress(usual, vowel) for vowel in weak_vowels(usual) if vowels.index(vowel) not in accepted)
