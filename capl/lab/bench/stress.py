"""Cases of moved stress: natives under a reference that stresses another syllable, and synthetic speech."""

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
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import Word, read_words
from capl.voices import load_voice
from capl.voices.synthesis import has_full_vowels, move_stress, natural_forms, weak_vowels

_REPEATS = 3  # of one word
_PHRASE_WORDS = 5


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
