"""Has Whisper listen to sentences and single words, and turns its chances into a share of listeners for each word.

These labels are model-labelled. They do not depend on capl's own models, so this stage can run at any time. capl's
recognizer has learned from none of the speech.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from capl.audio.decoding import encode
from capl.audio.speech import find_speech
from capl.core.files import write_atomically
from capl.core.frames import RATE
from capl.core.progress import track
from capl.corpus.listeners import Heard
from capl.corpus.recording import Recording
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.hub import snapshot
from capl.packs.hooks import Plugins
from capl.packs.rules import Variant
from capl.packs.sites import SiteFinder, with_stress
from capl.recognizer.devices import CPU
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.vocabulary import everyday_word, everyday_words
from capl.transcription.whisper import PROMPT, fastest_dtype
from capl.voices import load_voice

ITEMS, HEARD = "items.json", "heard"  # in the listeners' folder: what they listen to, and a file for each window

_CLEAR_WORD_ALONE = 0.9  # the share of people who get a clearly spoken word with no context
_POWERS = np.linspace(0.1, 1, 19)

VOICE = "piper:en_US-john-medium"

_PACKS = ("ja", "ko", "es", "zh")
_ERROR_RATES = (0.0, 0.3, 0.3)  # of a word's sites
_SHORT_WORD = range(3, 7)  # phones

_BLOCK = RATE // 100  # pocketsphinx's frame
_REACH = 20  # blocks: how far a word's sound may lie beyond its alignment
_SHORTEST = 30  # blocks
_PADDING = RATE // 5

AMOUNTS = {"speechocean762": 800, "l2-arctic": 400, "natives": 50, "cut": 1200, "synthetic": 450}
# A size of Whisper, and whether it hears the sentences too. A word alone is the harder task, so it is heard again.
PANEL = (("base", True), ("base", False), ("tiny", True))

_LONGEST_SENTENCE = 30  # words
_WINDOW = 29 * RATE  # Whisper always pays for 30 seconds, so it hears several items in a row
_GAP = RATE // 20
_NO_STRESS = str.maketrans("", "", "012")


def _sound(token: str) -> str:
    """Equal for homophones, and for one spelling in any letter case."""
    phones = cmudict().get(token.strip().lower()) if token.startswith(" ") else None
    return phones[0].translate(_NO_STRESS) if phones else token.lower()


class Whisper:
    """A listener, who gives the probability of writing each word of a known text.

    That is the share of all the transcripts that Whisper might sample, given the right words so far. It takes a single
    pass of the decoder (teacher forcing), where one transcript would give only one vote for a word.
    """

    def __init__(self, size: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = snapshot(f"openai/whisper-{size}")
        processor = transformers.WhisperProcessor.from_pretrained(folder)
        self._features, self._tokenizer = processor.feature_extractor, processor.tokenizer
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(folder).to(fastest_dtype(CPU))

        self._pieces = self._tokenizer.batch_decode([[token] for token in range(self._tokenizer.eos_token_id)])
        self._alike = defaultdict(list)
        for token, piece in enumerate(self._pieces):
            self._alike[_sound(piece)].append(token)
        # Punctuation and digits are left out of every choice.
        has_letters = np.array([any(map(str.isalpha, piece)) for piece in self._pieces])
        self._starts_word = has_letters & [piece.startswith(" ") for piece in self._pieces]
        self._continues_word = has_letters & ~self._starts_word

    def _spell(self, word: str, is_first: bool) -> list[int]:
        """In the letter case that takes fewer tokens, which gives most names their capital."""
        cases = (
            [word.capitalize(), word.lower()] if is_first or word.upper() == "I" else [word.lower(), word.capitalize()]
        )
        return min((self._tokenizer.encode(f" {case}", add_special_tokens=False) for case in cases), key=len)

    @torch.no_grad()
    def __call__(self, clip: np.ndarray, sentences: Sequence[Sequence[str]]) -> list[list[float]]:
        """The clip has unit variance, lasts at most 30 seconds, and holds the sentences one after another."""
        tokens, spans = self._tokenizer.convert_tokens_to_ids(PROMPT), []
        for words in sentences:
            for index, word in enumerate(words):
                spans.append((len(tokens), len(tokens := tokens + self._spell(word, index == 0))))
            tokens += self._tokenizer.encode(".", add_special_tokens=False)
        features = self._features(0.05 * clip, sampling_rate=RATE, return_tensors="pt").input_features
        features = features.to(self._model.dtype)
        logits = self._model(features, decoder_input_ids=torch.tensor([tokens]), use_cache=False).logits[0]
        after = logits[:, : len(self._pieces)].float().softmax(dim=1).numpy()  # [token, the next token]

        def chance(start: int, end: int) -> float:
            begins = after[start - 1, self._alike[_sound(self._pieces[tokens[start]])]].sum()
            goes_on = np.prod([after[place - 1, tokens[place]] for place in range(start + 1, end)])
            stops = 1 - after[end - 1] @ self._continues_word
            return float(np.clip(begins / (after[start - 1] @ self._starts_word) * goes_on * stops, 0, 1))

        chances = itertools.starmap(chance, spans)
        return [list(itertools.islice(chances, len(words))) for words in sentences]


class Item(NamedTuple):
    """A sentence or a single word."""

    kind: str  # "learner", "native", "cut" (a learner's word alone), "synthetic" or "synthetic-accented"
    audio: str
    text: str
    speaker: str | None
    l1: str  # a pack's code or a language's name
    id: str = ""  # in its corpus

    def recording(self, folder: Path = Path()) -> Recording:
        return Recording(self.id or self.audio, folder / self.audio, self.text, self.speaker)


def read_items(folder: Path) -> list[Item]:
    return [Item(*(row[name] for name in Item._fields)) for row in json.loads((folder / ITEMS).read_text("utf-8"))]


def read_chances(folder: Path, listener: int | str = "*") -> dict[int, np.ndarray]:
    """By the item's index, each word's highest chance: people do better than any one of these machines."""
    chances: dict[int, np.ndarray] = {}
    for path in folder.glob(f"{HEARD}/{listener}-*.json"):
        for index, own in json.loads(path.read_text()).items():
            chances[int(index)] = np.maximum(own, chances.get(int(index), 0))
    return chances


def labelled(folder: Path) -> list[tuple[Item, Heard]]:
    """Whisper expects sentences, so its chances for single words are raised until it matches people on clear ones."""
    items, chances = read_items(folder), read_chances(folder)
    clear = np.concatenate([own for index, own in chances.items() if items[index].kind == "synthetic"] or [np.ones(1)])
    power = min(_POWERS, key=lambda power: abs(np.mean(clear**power) - _CLEAR_WORD_ALONE))
    powers = {"learner": 1, "native": 0}  # what it misses of a native's reading is its own fault
    rates = [(items[index], chances[index] ** powers.get(items[index].kind, power)) for index in sorted(chances)]
    return [(item, Heard(item.recording(folder), dict(enumerate(own.tolist())))) for item, own in rates]


class Clip(NamedTuple):
    """A single word."""

    item: Item
    samples: np.ndarray

    def saved(self, path: Path) -> Item:
        quiet = np.pad(0.5 * self.samples / np.abs(self.samples).max(), _PADDING)
        write_atomically(path, encode(quiet, "flac", "flac"))
        return self.item._replace(audio=path.name)


def _spans(decoder: Any, samples: np.ndarray, words: Sequence[str]) -> list[tuple[int, int]]:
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
            alone = item._replace(kind="cut", text=word, id="")
            yield edge, Clip(alone, samples[first * _BLOCK : last * _BLOCK].copy())


def cut_words(sentences: Sequence[Item], count: int) -> list[Clip]:
    """The words that stand freest between pauses, since those sound whole when heard alone."""
    import pocketsphinx  # a user who runs only other stages need not have it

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


def _items(work: Work, folder: Path) -> list[Item]:
    rng, data = np.random.default_rng(0), work.data

    def item(kind: str, recording: Recording, l1: str) -> Item:
        return Item(kind, str(recording.audio.resolve()), recording.text, recording.speaker, l1, recording.id)

    def some(name: str, items: Sequence[Item]) -> list[Item]:
        short = [item for item in items if len(item.text.split()) <= _LONGEST_SENTENCE]
        return [short[index] for index in rng.permutation(len(short))[: work.amount(AMOUNTS[name], 4)]]

    learners = some("speechocean762", [item("learner", own.recording, "zh") for own in data.unheard_learners])
    learners += some("l2-arctic", [item("learner", own.recording, own.l1) for own in data.l2_arctic])
    natives = some("natives", [item("native", recording, "ja") for recording in data.unheard_natives])
    clips = [*synthetic_words(work.amount(AMOUNTS["synthetic"], 6), rng)]
    clips += cut_words(learners, work.amount(AMOUNTS["cut"], 6))
    return [*learners, *natives, *(clip.saved(folder / f"{number:05}.flac") for number, clip in enumerate(clips))]


def _windows(items: Sequence[Item], order: Iterable[int], folder: Path) -> Iterator[dict[int, np.ndarray]]:
    window: dict[int, np.ndarray] = {}
    for index in order:
        samples = np.pad(find_speech(items[index].recording(folder).load()).samples, _GAP)
        if window and len(samples) + sum(map(len, window.values())) > _WINDOW:
            yield window
            window = {}
        window[index] = samples
    yield from filter(None, [window])


def _listen(number: int, items: Sequence[Item], folder: Path) -> None:
    """Keeps a file for each window, and passes over the items of those that it finds."""
    size, hears_sentences = PANEL[number]
    done = read_chances(folder, number)
    wanted = [i for i, item in enumerate(items) if i not in done and (hears_sentences or " " not in item.text)]
    # Items of one kind share a window, in a new order for each listener, so that no neighbour is a steady clue.
    places = np.random.default_rng(number).random(len(items))
    wanted.sort(key=lambda index: (items[index].kind.partition("-")[0], places[index]))
    listen = Whisper(size)
    for window in _windows(items, track(wanted, f"Listening with Whisper {size}"), folder):
        chances = listen(np.concatenate(list(window.values())), [items[index].text.split() for index in window])
        heard = json.dumps(dict(zip(window, chances, strict=True)))
        write_atomically(folder / HEARD / f"{number}-{min(window):05}.json", heard)


def run(work: Work) -> None:
    folder = work.folder / "listeners"
    if not (folder / ITEMS).exists():
        write_atomically(folder / ITEMS, json.dumps([item._asdict() for item in _items(work, folder)]))
    for number in range(len(PANEL)):
        _listen(number, read_items(folder), folder)


STAGE = Stage(
    "listeners",
    run,
    outputs=("listeners",),
    data=("speechocean762", "l2-arctic", "librispeech"),
    settings={"amounts": AMOUNTS, "panel": PANEL},
)
