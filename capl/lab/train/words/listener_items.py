"""The speech that the machine listeners hear. capl's recognizer has learned from none of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pocketsphinx

from capl.audio.decoding import encode
from capl.audio.speech import find_speech
from capl.core.files import write_atomically
from capl.core.frames import RATE
from capl.lab.train.words.labels import Item
from capl.packs.hooks import Plugins
from capl.packs.rules import Variant
from capl.packs.sites import SiteFinder
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.vocabulary import everyday_word, everyday_words
from capl.voices import load_voice
from capl.voices.accents import with_stress

VOICE = "piper:en_US-john-medium"

_PACKS = ("ja", "ko", "es", "zh")
_ERROR_RATES = (0.0, 0.3, 0.3)  # of a word's sites
_SHORT_WORD = range(3, 7)  # phones

_BLOCK = RATE // 100  # pocketsphinx's frame
_REACH = 20  # blocks: how far a word's sound may lie beyond its alignment
_SHORTEST = 30  # blocks
_PADDING = RATE // 5


@dataclass(frozen=True)
class Clip:
    """A single word."""

    item: Item
    samples: np.ndarray

    def saved(self, path: Path) -> Item:
        quiet = np.pad(0.5 * self.samples / np.abs(self.samples).max(), _PADDING)
        write_atomically(path, encode(quiet, "flac", "flac"))
        return self.item._replace(audio=path.name)


def _spans(decoder: pocketsphinx.Decoder, samples: np.ndarray, words: Sequence[str]) -> list[tuple[int, int]]:
    """Each word's first block and the one after its last, by forced alignment. Empty if that fails."""
    words = [word.strip(",.;:!?").lower() for word in words]
    if not all(map(decoder.lookup_word, words)):
        return []
    decoder.set_align_text(" ".join(words))
    decoder.start_utt()
    decoder.process_raw((samples / np.abs(samples).max() * 2**14).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    spans = [(seg.start_frame, seg.end_frame + 1) for seg in decoder.seg() or () if seg.word[0] not in "<[("]
    return spans if len(spans) == len(words) else []


def _cuts(item: Item, samples: np.ndarray, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[float, Clip]]:
    """Each word that is long enough, cut at the quietest points around it, after the level of its louder edge."""
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    level = np.convolve(np.log10((blocks**2).mean(axis=1) + 1e-6), np.ones(3) / 3, "same")
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(level)]
    for index, ((start, end), word) in enumerate(zip(spans, item.text.split(), strict=False)):
        before = np.arange(max(ends[index] - 2, start - _REACH, 0), start + 1)
        after = np.arange(end - 1, min(starts[index + 1] + 2, end + _REACH)).clip(max=len(level) - 1)
        first, last = (places[level[places].argmin()] for places in (before, after))
        if end - start >= _SHORTEST and len(word) > 2:
            edge = max(level[first], level[last]) - level[first:last].max()
            yield (
                edge,
                Clip(item._replace(kind="cut", text=word, id=""), samples[first * _BLOCK : last * _BLOCK].copy()),
            )


def cut_words(sentences: Sequence[Item], count: int) -> list[Clip]:
    """The words that stand freest between pauses, since those sound whole when heard alone."""
    decoder = pocketsphinx.Decoder(lm=None, samprate=RATE, loglevel="FATAL")
    cuts: list[tuple[float, Clip]] = []
    for item in sentences:
        samples = find_speech(item.recording().load()).samples
        cuts += _cuts(item, samples, _spans(decoder, samples, item.text.split()))
    return [clip for _, clip in sorted(cuts, key=lambda cut: cut[0])[:count]]


def _short_words() -> list[str]:
    sounds = {
        word: [symbol.rstrip("012") for symbol in cmudict()[word][0].split()] for word in sorted(everyday_words())
    }
    return [word for word, phones in sounds.items() if len(phones) in _SHORT_WORD and everyday_word(phones) == word]


def synthetic_words(count: int, rng: np.random.Generator) -> Iterator[Clip]:
    """Single words in a clear voice, right or with the errors of a pack."""
    voice, dictionary, plugins, words = load_voice(VOICE), Dictionary(), Plugins(), _short_words()
    finders = {l1: SiteFinder(plugins.pack(l1).errors) for l1 in _PACKS}
    # Short words have the most neighbours, and are the commonest in use.
    weights = np.array([len(cmudict()[word][0].split()) ** -3.0 for word in words])
    for word in map(str, rng.choice(words, count, replace=False, p=weights / weights.sum())):
        l1, rate = str(rng.choice(_PACKS)), rng.choice(_ERROR_RATES)
        form = finders[l1].forms(dictionary.pronounce(word))[0]
        changes: list[Variant] = []
        for change in (site.variant() for site in form.sites if rng.random() < rate):
            if "DX" not in change.phones and not any(map(change.overlaps, changes)):
                changes.append(change)
        samples = voice.speak([with_stress(form.pronunciation, changes)], rng.uniform(1.1, 1.4), rng)
        yield Clip(Item("synthetic-accented" if changes else "synthetic", "", word, VOICE, l1), samples)
