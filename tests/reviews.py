"""A batch folder to review, made without the encoder, and short ways to answer in it."""

import shutil
from dataclasses import replace
from functools import cache

from conftest import NATIVE
from courses import with_audio, write_week
from factories import deaf_pipeline, make_result

from capl.analysis.level.tally import Tally
from capl.analysis.stored_words import rates_with
from capl.core.stored import SITES_FILE, sites_line
from capl.packs.hooks import Plugins
from capl.packs.pack import STRESS
from capl.review.places import Choice
from capl.review.session import Session

TEXT = "The light on the road was low today."
LIGHT, ON, ROAD, LOW, TODAY = 1, 2, 4, 6, 7
RIGHT, UNCLEAR = Choice("right"), Choice("unclear")


def read_as(said, **fields):
    """A reading of TEXT with no stress marks: the factory's hum has no stress, so those would be a model's whim."""
    result = make_result(TEXT, said, **fields)
    words = tuple(map(_with_right_stress, result.words))
    result = replace(result, words=words, error_rates=rates_with(result, words))
    return replace(result, intelligibility=deaf_pipeline().diagnoser.level(Tally().add(result)))


def _with_right_stress(word):
    right = {"probability": 0.0, "severity": None, "stressed": None}
    sites = tuple(replace(site, **right) if site.type == STRESS else site for site in word.sites)
    return replace(word, sites=sites, errors=tuple(error for error in word.errors if error.type != STRESS))


@cache
def _marked():
    return read_as({LIGHT: "R AY T", ROAD: "L OW D"})


def write_batch(folder, results):
    write_week(folder, results)
    (folder / SITES_FILE).write_text("".join(sites_line(result) + "\n" for result in results), "utf-8")
    return folder


def recorded(folder, name, result=None):
    """Each student has other bytes, which decode to the same sound."""
    folder.mkdir(parents=True, exist_ok=True)
    path = shutil.copy(NATIVE, folder / f"{name}.opus")
    with path.open("ab") as file:
        file.write(name.encode())
    return with_audio(replace(result or _marked(), id=name, speaker=name), path)


def write_class(folder, names=("Aki", "Ben")):
    """Each says "light" with an R and "road" with an L."""
    return write_batch(folder / "results", [recorded(folder, name) for name in names])


@cache
def _plugins():
    return Plugins()


def session_of(batch, reviewer="Mori", language="en"):
    return Session(batch, reviewer, _plugins(), language)


def wrong(said=None, **fields):
    return Choice("wrong", said, **fields)


def answer(session, name, word, span, choice, kind="sound"):
    key = session.readings.students[name][0].key
    places = [(place["kind"], place["span"]) for place in session.word(key, word)["places"]]
    session.answer(key, word, len(places) - 1 if kind == "word" else places.index((kind, span)), choice, None)
