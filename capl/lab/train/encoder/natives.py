"""Labels the natives' recordings with the phones that the teacher heard them choose, and with each phone's edges."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from capl.audio.speech import find_speech
from capl.core.errors import CaplError
from capl.corpus.recording import Recording
from capl.lab.experiment.parallel import forkable
from capl.lab.train.encoder.teacher import teacher_folder
from capl.lab.train.graph import Stage
from capl.lab.train.records import read_records, write_records
from capl.lab.train.speech.labels import Labelled, LabelledWord, label_natives
from capl.lab.train.work import Work
from capl.recognizer.load import load_recognizer

_FILE = "natives.safetensors"


def _recordings(work: Work) -> list[Recording]:
    """A third of Mini LibriSpeech is as much as a short training can use."""
    return [*work.data.heard_natives, *work.data.more_natives[::3], *work.data.volunteers("heard")]


def run(work: Work) -> None:
    recognizer = load_recognizer(teacher_folder(work), forkable(work.options, work.jobs).device)
    chosen = _recordings(work)[:: max(1, round(1 / work.scale))]

    def record(index: int) -> dict[str, object]:
        words = []
        with suppress(CaplError):  # a volunteer's clip may be silent, or its text hold a word that cannot be read
            words = [word for speech in label_natives(recognizer, [chosen[index]]) for word in speech.words]
        return {"id": chosen[index].id, "words": [(own.text, own.phones, own.edges.tolist()) for own in words]}

    write_records(work.folder / _FILE, list(work.map(record, range(len(chosen)), "Labelling the natives")))


def labelled_natives(work: Work) -> Iterator[tuple[Recording, Labelled]]:
    labels = {record["id"]: record["words"] for record in read_records(work.folder / _FILE)}
    recordings = [own for own in _recordings(work) if labels.get(own.id)]
    speech = work.map(lambda own: find_speech(own.load()).samples, recordings, "Reading the natives")
    for recording, samples in zip(recordings, speech, strict=True):
        words = [LabelledWord(text, tuple(phones), np.array(edges)) for text, phones, edges in labels[recording.id]]
        yield recording, Labelled(samples, recording.speaker, words)


STAGE = Stage("natives", run, (_FILE,), ("librispeech", "mini-librispeech", "common-voice"), ("teacher",))
