"""Has Whisper listen to sentences and single words, and notes how likely it is to get each word.

These labels are model-labelled. They do not depend on capl's own models, so this stage can run at any time.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from capl.audio.speech import find_speech
from capl.core.files import write_atomically
from capl.core.frames import RATE
from capl.core.progress import track
from capl.corpus.recording import Recording
from capl.lab.train.graph import Stage
from capl.lab.train.words.labels import HEARD, ITEMS, Item, read_chances, read_items
from capl.lab.train.work import Work

AMOUNTS = {"speechocean762": 800, "l2-arctic": 400, "natives": 50, "cut": 1200, "synthetic": 450}
# A size of Whisper, and whether it hears the sentences too. A word alone is the harder task, so it is heard again.
PANEL = (("base", True), ("base", False), ("tiny", True))

_LONGEST_SENTENCE = 30  # words
_WINDOW = 29 * RATE  # Whisper always pays for 30 seconds, so it hears several items in a row
_GAP = RATE // 20


def _items(work: Work, folder: Path) -> list[Item]:
    from capl.lab.train.words.listener_items import cut_words, synthetic_words  # needs the extra `train`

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
    from capl.lab.train.words.whisper import Whisper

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
