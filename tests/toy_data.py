"""The recipe's data folder in miniature: the two example recordings under made-up speakers and labels."""

import json
import shutil

import numpy as np
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, write_table

from capl.audio.augment import room_response, steady_noise
from capl.audio.decoding import encode, load_audio
from capl.core.files import write_atomically
from capl.text.dictionary import Dictionary
from capl.text.words import read_words

EXAMPLES = ((NATIVE, NATIVE_TEXT), (LEARNER, LEARNER_TEXT))


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def _words(text):
    return [(word.text, word.usual[0]) for word in read_words(text, Dictionary())]


def toy_speechocean(folder):
    """In the original release's layout. Returns the train split."""
    split, scores, tables = folder / "train", {}, {"wav.scp": "", "text": "", "utt2spk": ""}
    for index, score in enumerate((10, 9, 5, 6, 8, 4)):
        audio, text = EXAMPLES[score < 7]
        _copy(audio, folder / f"WAVE/{index}.WAV")
        words = [
            {"text": written, "accuracy": score, "total": score, "stress": 10, "mispronunciations": []}
            | {"phones": " ".join(word.symbols), "phones-accuracy": [score / 5] * len(word.phones)}
            for written, word in _words(text)
        ]
        marks = dict.fromkeys(("accuracy", "total", "fluency", "prosodic"), score)
        scores[str(index)] = marks | {"completeness": 10.0, "words": words}
        for name, value in zip(tables, (f"WAVE/{index}.WAV", text, f"s{index}"), strict=True):
            tables[name] += f"{index}\t{value}\n"
    for path in (split, folder / "resource"):
        path.mkdir()
    for name, content in tables.items():
        (split / name).write_text(content)
    (folder / "resource/scores.json").write_text(json.dumps(scores))
    return split


def toy_librispeech(split, speakers=(1, 2)):
    for speaker in speakers:
        _copy(NATIVE, split / f"{speaker}/7/{speaker}-7-0000.opus")
        text = NATIVE_TEXT.upper().replace(",", "").replace(".", "")
        (split / f"{speaker}/7/{speaker}-7.trans.txt").write_text(f"{speaker}-7-0000 {text}\n")
    return split


def _toy_archive(folder):
    speakers = [("id", "audio", "text", "speaker", "l1", "country", "band", "rating")]
    phones = [("speaker", "word", "spelling", "phone", "expected", "said", "verdict")]
    for name, l1, country, rating in (("a", "english", "usa", 7), ("b", "mandarin", "", 2), ("c", "korean", "", 3)):
        audio, text = EXAMPLES[l1 != "english"]
        _copy(audio, folder / f"{name}.opus")
        speakers.append((name, f"{name}.opus", text, name, l1, country, "full", rating))
        for number, (written, word) in enumerate(_words(text), 1):
            for at, phone in enumerate(word.phones, 1):
                said = "S" if phone == "TH" else phone
                phones.append((name, number, written, at, phone, said, "right" if said == phone else "wrong"))
    write_table(folder / "speakers.csv", speakers)
    write_table(folder / "phones.csv", phones)
    write_table(folder / "japanese-speakers.csv", [("speaker", "rating"), ("b", 2), ("c", 3)])
    write_table(folder / "japanese-phones.csv", [row for row in phones if row[0] != "a"])


def _toy_volunteers(folder):
    """Enough speakers that some are heard, some unheard and some kept for the test."""
    header = ("client_id", "path", "sentence", "accents")
    texts = {
        "common-voice": NATIVE_TEXT,
        "common-voice-languages/es": "Pero no.",
        "common-voice-languages/ja": "空が青い。",
    }
    for name, text in texts.items():
        speakers = range(8 if text == NATIVE_TEXT else 1)
        rows = [(f"v{number}", f"{number}.opus", text, "United States English") for number in speakers]
        for row in rows:
            _copy(NATIVE, folder / name / "clips" / row[1])
        (folder / name / "validated.tsv").write_text("".join("\t".join(row) + "\n" for row in (header, *rows)), "utf-8")
    lawyer = encode(load_audio(NATIVE)[-12_000:], "wav", "pcm_s16le")
    for number in range(8):
        write_atomically(folder / f"speech-commands/lawyer/{number:08}_nohash_0.wav", lawyer)


def toy_data(folder):
    _toy_volunteers(folder)
    toy_librispeech(folder / "mini-librispeech", speakers=(3,))
    toy_speechocean(folder / "speechocean762")
    toy_librispeech(folder / "librispeech/train")
    _toy_archive(folder / "accent-archive")
    _copy(LEARNER, folder / "japanese-words/a.opus")
    write_table(folder / "japanese-words/items.csv", [("audio", "word", "kana"), ("a.opus", "空", "そら")])
    for name, table in (("train", "speakers"), ("train-phones", "phones")):
        _copy(folder / f"accent-archive/{table}.csv", folder / f"l2-arctic/{name}.csv")
    for audio in folder.glob("accent-archive/*.opus"):
        _copy(audio, folder / "l2-arctic" / audio.name)
    rng = np.random.default_rng(0)
    for name, sound in (
        ("rooms/den", np.pad(room_response(0.3, 5, rng), 100)),
        ("noise/fan", steady_noise(16_000, rng)),
    ):
        write_atomically(folder / f"{name}.flac", encode(sound, "flac", "flac"))
    return folder
