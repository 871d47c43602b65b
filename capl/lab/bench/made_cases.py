"""Speech whose errors are known because we made them.

There are synthetic phrases with their clean twins, moved stress, words said alone under a minimal partner's text, and
katakana English, in which every vowel is added.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.analysis.stress import accepted_syllables
from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.files import digest, safe_name, write_atomically
from capl.core.phones import VOWELS
from capl.core.progress import track
from capl.core.result import Assessment
from capl.corpus.cases import Case, Label
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.recording import Recording
from capl.corpus.tables import read_table
from capl.lab.bench.metrics import mean
from capl.lab.bench.running import Bench
from capl.packs.pack import STRESS
from capl.packs.pairs import minimal_pairs, practice_words
from capl.packs.sites import Form, Site, SiteFinder, with_stress
from capl.pipeline import Pipeline
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.tokens import split_words
from capl.text.words import Word, read_words
from capl.voices import load_voice
from capl.voices.accents import Accent
from capl.voices.model_voice import ModelVoice
from capl.voices.synthesis import SpokenPhrase, has_full_vowels, move_stress, natural_forms, weak_vowels, write_speech

_PHRASE_WORDS = 5
_MAX_PHRASES = 4000
_REPEATS = 3  # of one word

_COMMONEST = 10  # words such as "the", which are in no pair

KATAKANA_VOICE = "voices/test/jf_tebukuro.bin"  # in the recipe's work folder; no model learns from it
R_L, V_B, FINAL_VOWEL = _KATAKANA_TYPES = ("ja.r-l", "ja.v-b", "ja.final-vowel")
_KATAKANA_MINUTES = 0.8


def _phrases(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
    phrases = []
    for text in texts:
        words = [token.text.lower() for token in split_words(text)]
        stretches = [words[start : start + _PHRASE_WORDS] for start in range(0, len(words), _PHRASE_WORDS)]
        phrases += [" ".join(s) for s in stretches if all(w in cmudict() and w.replace("'", "").isalpha() for w in s)]
    return [phrases[index] for index in rng.permutation(len(phrases))[:_MAX_PHRASES]]


def _sayable(site: Site, has_flap: bool) -> list[int]:
    return [index for index, said in enumerate(site.outcomes) if has_flap or "DX" not in said]


def speak_twins(voice_name: str, texts: Sequence[str], finder: SiteFinder, per_type: int, folder: Path) -> list[Case]:
    """The recordings are written to `folder`. No word is used twice for one error."""
    voice, dictionary, rng = load_voice(voice_name), Dictionary(), np.random.default_rng(0)
    chosen: dict[str, dict[str, tuple[str, list[Form], int, Site]]] = {error.type: {} for error in finder.errors}
    for text in _phrases(texts, rng):
        forms = natural_forms(text, dictionary, finder)
        for index, form in enumerate(forms):
            for site in form.sites:
                if len(chosen[site.type]) < per_type and _sayable(site, voice.has_flap):
                    chosen[site.type].setdefault(form.pronunciation.spelling, (text, forms, index, site))
    cases: list[Case] = []
    for text, forms, index, site in track([item for own in chosen.values() for item in own.values()], "Speaking"):
        clean = [form.pronunciation.symbols for form in forms]
        wrong = with_stress(forms[index].pronunciation, [site.variant(_sayable(site, voice.has_flap)[0])])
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


def words_alone(bench: Bench, voice: str, per_type: int, folder: Path) -> dict:
    """The words are the practice page's pairs. Their audio stays in `folder`. A refusal always counts against us."""
    pairs = [pair for error in bench.pipeline.pack.errors for pair in minimal_pairs(error, (), per_type)]
    words = dict.fromkeys([*list(practice_words())[:_COMMONEST], *(word for pair in pairs for word in pair)])
    speak, folder = _speaker(voice), folder / safe_name(voice)
    said = {word: Recording(word, folder / f"{digest(word)}.flac", word) for word in words}
    for recording in track([own for own in said.values() if not own.audio.exists()], "Speaking"):
        write_atomically(recording.audio, encode(speak(recording.text), "flac", "flac"))

    swapped = [replace(said[partner], id=f"{partner} for {prompt}", text=prompt) for prompt, partner in pairs]
    recordings = [*said.values(), *swapped]
    results = bench.results(recordings)
    passed = [_is_right(result, own in swapped) for own, result in zip(recordings, results, strict=True)]
    return {
        "words": len(said),
        "right_with_no_mark": mean(passed[: len(said)]),
        "partners": len(swapped),
        "partner_marked": mean(passed[len(said) :]),
        "refused": results.count(None),
        "failed": ", ".join(own.id for own, is_passed in zip(recordings, passed, strict=True) if not is_passed),
    }


def _is_right(result: Assessment | None, should_mark: bool) -> bool:
    if not result or (word := result.words[0]).status not in ("read", "replaced"):
        return False
    return (word.status == "replaced" or bool(word.errors)) == should_mark


def _speaker(name: str) -> Callable[[str], np.ndarray]:
    if name == "model":
        return ModelVoice().speak
    voice, dictionary = load_voice(name), Dictionary()
    return lambda word: voice.speak([dictionary.pronounce(word)[0].symbols], 1, None)


def _katakana_sentences(voice_name: str, pipeline: Pipeline) -> Iterator[SpokenPhrase]:
    voice, accent, rng = load_voice(voice_name), Accent.katakana(), np.random.default_rng(0)
    for sentence in re.split("[.?!]", pipeline.pack.passage or ""):
        # Letters only, so that each written word is one spoken word.
        if words := re.findall("[A-Za-z]+(?:'[a-z]+)?", sentence):
            text = " ".join(words).lower()
            forms = natural_forms(text, pipeline.dictionary)
            phrase = [accent.say(form.pronunciation, voice.has_flap, rng) for form in forms]
            yield SpokenPhrase(voice.speak(phrase, rng.uniform(1.0, 1.2), rng), voice_name, text, phrase)


def katakana_speech(voice: str, pipeline: Pipeline, folder: Path) -> dict[Recording, str]:
    """The pack's passage, with the phones that were said. Speech that is in `folder` already is used again."""
    if not (table := folder / "speech.jsonl").exists():
        write_speech(_katakana_sentences(voice, pipeline), _KATAKANA_MINUTES, folder)
    return {table_recording(row): row["spoken"] for row in read_table(table, ("audio", "text", "spoken"))}


def _errors_made(phones: Sequence[str], spoken: Sequence[str]) -> Counter[str]:
    ends_in_added_vowel = phones[-1] not in (*VOWELS, "R") and spoken[-1].rstrip("012") in VOWELS
    return Counter({R_L: spoken.count("DX"), V_B: phones.count("V"), FINAL_VOWEL: int(ends_in_added_vowel)})


def katakana_errors(
    speech: dict[Recording, str], results: Sequence[Assessment | None], dictionary: Dictionary
) -> dict[str, list[bool]]:
    """For each type, whether each error was found and given its name. A refused sentence misses all its errors."""
    found: dict[str, list[bool]] = {name: [] for name in _KATAKANA_TYPES}
    for (recording, said), result in zip(speech.items(), results, strict=True):
        forms = natural_forms(recording.text, dictionary)
        for index, (form, spoken) in enumerate(zip(forms, said.split("|"), strict=True)):
            errors = result.words[index].errors if result else ()
            marks = Counter(error.type for error in errors if error.expected != "B")
            for name, made in _errors_made(form.pronunciation.phones, spoken.split()).items():
                found[name] += [number < marks[name] for number in range(made)]
    return found
