"""The practice page's routes for what follows a report: priorities, drills, attempts, the voice and the drawings."""

import base64
import random
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import Response
from pydantic import Json

from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.result import Assessment
from capl.core.summary import Level
from capl.packs.sound_change import SoundChange
from capl.practice import history
from capl.practice.drills import Drill
from capl.practice.exercises import Exercise
from capl.practice.melody import Melody, melodies
from capl.practice.mouth.figures import figures
from capl.practice.verdicts import judge
from capl.text.words import read_words
from capl.web.caller import Caller, Field, Flag, Who
from capl.web.rendering import render

router = APIRouter(prefix="/page")

AnExercise = Annotated[Json[Exercise], Form()]
_MOST_OWN_WORDS, _MOST_CHANGES = 20, 5


@router.post("/priorities")
def priorities(
    who: Who,
    readings: UploadFile,
    of_the_day: Annotated[Json[list[int]], Form()],
    earlier: Annotated[Json[Level | None], Form()],
) -> dict[str, Any]:
    """`of_the_day` are indices into the readings, and `earlier` is the level to compare theirs with."""
    results = history.read_kept(readings.file.read(history.MAX_BYTES))
    day = history.standing([own for at, own in enumerate(results) if at in of_the_day], earlier, who.pipeline)
    return {"needs": history.needs(results, who.pipeline), "day": day}


@router.post("/drill")
def drill(who: Who, need: Annotated[Json[history.Need], Form()]) -> Drill:
    return who.drills.make(need.type, need.words[:_MOST_OWN_WORDS], random.Random(), need.changes[:_MOST_CHANGES])


@router.post("/attempt")
def attempt(who: Who, exercise: AnExercise, audio: UploadFile) -> dict[str, Any]:
    return who.run(_attempt, audio, exercise)


def _attempt(who: Caller, samples: np.ndarray, exercise: Exercise) -> dict[str, Any]:
    result = _assess(who, samples, exercise)
    timed = [word for word in result.words if word.start is not None] if result else []
    return {
        "id": digest(samples.tobytes()),
        "outcome": judge(exercise, result, who.say),
        "src": "data:audio/flac;base64," + base64.b64encode(encode(samples, "flac", "flac")).decode(),
        "start": timed[0].start if timed else 0,
        "melodies": melodies(result, samples) if result else [],
    }


def _assess(who: Caller, samples: np.ndarray, exercise: Exercise) -> Assessment | None:
    """None for a recording of something else."""
    # Given phones lose what natives may also say in the word, so they are given only where the text would mislead.
    usual = [
        symbol
        for word in read_words(exercise.text, who.pipeline.dictionary)
        for own in word.usual
        for symbol in own.symbols
    ]
    phones = [exercise.phones] if exercise.phones and exercise.phones.split() != usual else None
    try:
        return who.pipeline.assess(samples, exercise.text, phones=phones, free=False)
    except CaplError as error:
        if error.code != "other_text":
            raise
        return None


@router.post("/say")
def speak(who: Who, text: Field, phones: Field = "", slow: Flag = False, voice: Annotated[int, Form()] = 0) -> Response:
    return Response(encode(who.speak(text, phones, slow, voice), "wav", "pcm_s16le"), media_type="audio/wav")


@router.post("/melody")
def model_melody(who: Who, exercise: AnExercise) -> list[Melody]:
    return who.run(_melodies, who.speak(exercise.text, exercise.phones or ""), exercise)


def _melodies(who: Caller, samples: np.ndarray, exercise: Exercise) -> list[Melody]:
    result = _assess(who, samples, exercise)
    return melodies(result, samples) if result else []


@router.post("/mouths")
def mouths(who: Who, change: Annotated[Json[SoundChange], Form()], was_heard: Flag = True) -> dict[str, str]:
    drawn = figures(change, who.pipeline.dictionary.accent, who.say)
    return {"html": render("mouths.html", who.say, figures=drawn, was_heard=was_heard)}
