"""Fits word models: the shipped ones to the machine listeners, and a user's to their own table."""

from capl.lab.experiment.word_data import train_words, word_data
from capl.lab.experiment.word_models import WordData
from capl.lab.train.graph import Stage
from capl.lab.train.words.listeners import labelled
from capl.lab.train.work import Work
from capl.models.folder import SCRIPT, WORDS

WITH_AUDIO = (
    *("lexicon.frequency", "lexicon.context", "lexicon.alone", "lexicon.opens"),
    *("scores.shortfall", "scores.sentence_shortfall", "scores.mean_phone", "listener.other_word"),
    *("phonetic.distance", "prosody.slowness"),
)
TEXT_ALONE = ("lexicon.traps", "lexicon.sites", "lexicon.frequency", "lexicon.context", "lexicon.alone")

_DEGRADED = 4  # one sentence in so many is also assessed in a room, in noise or both


def run(work: Work) -> None:
    table, cached = labelled(work.folder / "listeners"), work.cached()
    clean = word_data([heard for _, heard in table], cached, WITH_AUDIO, work.jobs)
    # A degraded copy keeps the labels of the clean recording, so that the model grades the speaker and not the room.
    sentences = [heard for item, heard in table if item.kind in ("learner", "native")]
    degraded = word_data(sentences[::_DEGRADED], cached, WITH_AUDIO, work.jobs, work.degraded)
    train_words(WordData.joined([clean, degraded]), cached.pipeline, WITH_AUDIO).save(work.model / WORDS)

    # A manuscript is checked for a learner, so each word's traps are those of its speaker's pack.
    packs, learners = work.own_packs(), [(item.l1, heard) for item, heard in table if item.kind != "native"]
    parts = [
        word_data([heard for own, heard in learners if own == l1], packs.cached(l1), TEXT_ALONE)
        for l1 in sorted({l1 for l1, _ in learners})
    ]
    train_words(WordData.joined(parts), cached.pipeline, TEXT_ALONE).save(work.model / SCRIPT)


STAGE = Stage(
    "words",
    run,
    outputs=(f"model/{WORDS}", f"model/{SCRIPT}"),
    data=("rooms", "noise"),
    after=("listeners", "scores", "delivery"),
    settings={"with audio": WITH_AUDIO, "text alone": TEXT_ALONE, "degraded": _DEGRADED},
)
