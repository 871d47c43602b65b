"""Measures skipped and extra words, added and lost syllables, early stops and wrong texts, by altering the texts."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.common import Figures, attempt, load, print_means
from capl.core.progress import track
from capl.core.result import Assessment
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline
from capl.text.classes import word_class
from capl.text.dictionary import Dictionary

_ENDINGS = ("ing", "ed", "ly")


def stem_of(word: str, dictionary: Dictionary) -> str | None:
    """The word without its -ing, -ed or -ly, where that takes one syllable away and changes no other sound."""
    ending = next((own for own in _ENDINGS if word.endswith(own)), None)
    if not ending or word not in dictionary:
        return None
    base, whole = word.removesuffix(ending), dictionary.pronounce(word)[0]
    for stem in (f"{base}e", base, base[:-1]):
        if len(stem) > 1 and stem in dictionary and word_class(stem):
            own = dictionary.pronounce(stem)[0]
            is_shorter = len(own.syllable_starts) + 1 == len(whole.syllable_starts)
            if (
                is_shorter
                and own.phones == whole.phones[: len(own.phones)]
                and len(whole.phones) <= len(own.phones) + 2
            ):
                return stem
    return None


def has_serious_error(result: Assessment | None, at: int) -> bool:
    return bool(result and any(error.severity == "serious" for error in result.words[at].errors))


def under_other_texts(cached: CachedPipeline, corpus: list[Recording], index: int, rng: np.random.Generator) -> Figures:
    recording, words = corpus[index], corpus[index].text.split()

    def assess(written: list[str]) -> Assessment | None:
        return attempt(cached, recording, " ".join(written))

    other = corpus[rng.choice([i for i, r in enumerate(corpus) if r.text != recording.text])].text.split()
    at, added = int(rng.integers(len(words))), str(rng.choice(other))
    yield "wrong text refused", assess(other) is None

    longer = [*words[:at], added, *words[at:]]
    result = assess(longer)
    skipped = [word.text for word in result.words if word.status == "skipped"] if result else []
    yield "skipped word named", added in skipped

    true, shorter = assess(words), assess(words[:at] + words[at + 1 :])
    before = [len(word.errors) for i, word in enumerate(true.words) if i != at] if true else []
    gains = not (true and shorter) or any(len(w.errors) > n for w, n in zip(shorter.words, before, strict=True))
    yield "extra word, and no word gains an error", not gains

    if true:
        yield "true text, and no word is skipped", all(word.status != "skipped" for word in true.words)

    spellings, dictionary = [word.lower().strip(".,") for word in words], cached.pipeline.dictionary
    stems = [(at, stem) for at, word in enumerate(spellings) if (stem := stem_of(word, dictionary))]
    longer_words = [
        (at, word + ending)
        for at, word in enumerate(spellings)
        for ending in _ENDINGS
        if stem_of(word + ending, dictionary) == word
    ]
    for name, choices in (("added", stems), ("lost", longer_words)):
        if choices:
            at, written = choices[index % len(choices)]
            result = assess([*words[:at], written, *words[at + 1 :]])
            yield f"{name} syllable is a serious error of its word", has_serious_error(result, at)

    unread = [word for back in range(1, 9) for word in corpus[(index - back) % len(corpus)].text.split()]
    result = assess(words + unread)
    read = [i for i, word in enumerate(result.words) if word.status != "skipped"] if result else []
    yield "early stop, and just the words read are found", read == list(range(len(words)))


def main(source: Path, limit: int = 200, model: str | None = None, cache: Path | None = None) -> None:
    cached, rng = load(model, cache), np.random.default_rng(0)
    corpus = [recording for recording in read_corpus(source) if len(recording.text.split()) >= 4]
    chosen = track(rng.permutation(len(corpus))[:limit], "Altering texts")
    print_means(figure for index in chosen for figure in under_other_texts(cached, corpus, index, rng))


if __name__ == "__main__":
    typer.run(main)
