"""The practice page, and the routes that only it uses. The page holds all state; the server keeps none."""

import mimetypes
import random
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.responses import HTMLResponse, Response
from pydantic import Json

from capl import __version__
from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.options import accent_code
from capl.core.result import Assessment, Level
from capl.packs.pack import OTHER, Pack
from capl.packs.sound_change import SoundChange
from capl.practice import history, mouth
from capl.practice.dialogue import Dialogue, dialogue_of, shown_words
from capl.practice.drills import Drill
from capl.practice.exercises import Exercise, judge, retries
from capl.practice.melody import Melody, melodies
from capl.report.marks import running_text
from capl.report.pages import audio_url, learner_page, make_take, render
from capl.report.script import script_page
from capl.report.wording import ENGLISH, Wording, languages, refusal_text
from capl.text.words import read_words
from capl.web import guard
from capl.web.service import MAX_SECONDS, Caller, Field, Flag, Service, Who

router = APIRouter(include_in_schema=False)

STATIC = f"/static/{__version__}"  # so that no browser mixes two releases' scripts
mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, and browsers refuse such a module

_QUESTIONS = (
    "What do you usually do at the weekend?",
    "Describe the town that you grew up in.",
    "What is your favourite food, and how is it made?",
    "Tell the story of a trip that you remember well.",
    "Who is important to you, and why?",
    "What would you like to learn this year?",
)
_MOST_OWN_WORDS, _MOST_CHANGES = 20, 5

Number = Annotated[int, Form()]
AnExercise = Annotated[Json[Exercise], Form()]


def _browser_languages(request: Request) -> list[str]:
    """Browsers list them best first."""
    return [entry.partition(";")[0].strip() for entry in request.headers.get("accept-language", "").split(",")]


def _language_name(pack: Pack, code: str) -> str:
    """A pack names a language by its translation of "English"."""
    name = Wording(pack, code)("English")
    return name if code == ENGLISH or name != "English" else code


@router.get("/page/setup")
def setup(request: Request, l1: str = "", accent: str = "", lang: str = "") -> dict[str, Any]:
    """All that the page needs to show itself for one first language and accent, in one language."""
    service: Service = request.app.state.service
    accents, l1, accent = service.accents, service.l1_code(l1), accent_code(accent)
    pipeline = service.pipeline(l1 if l1 in service.packs else "", accent if accent in accents else "")
    pack, own_accent = pipeline.pack, pipeline.options.accent
    say = service.wording(pack.l1, [lang, request.app.state.language or "", *_browser_languages(request)], own_accent)
    problem = "unknown_l1" if l1 not in ("", pack.l1) else "unknown_accent" if accent not in ("", own_accent) else None
    drilled = [name for name in pack.types if name != OTHER and service.drills(pipeline).has_words(name)]
    return {
        "l1": pack.l1,
        "accent": own_accent,
        "lang": say.language,
        "problem": problem and refusal_text(say, problem, {}, ""),
        "packs": [[own.l1, say(own.name)] for own in service.packs.values()],
        "accents": [[own.code, say(own.name)] for own in accents.values()],
        "languages": [[code, _language_name(pack, code)] for code in languages(pack)],
        "passage": " ".join((pack.passage or "").split()),
        "questions": _QUESTIONS,
        "errors": [{"type": name, **pack.wording(name, say.language)} for name in drilled],
        "wording": dict(pack.interface.get(say.language, {})),
        "model": pipeline.folder.recognizer,
        "canTranscribe": bool(find_spec("transformers")),
        "maxSeconds": MAX_SECONDS,
        "maxBytes": guard.MAX_UPLOAD_BYTES,
        "tooLarge": refusal_text(say, "upload_too_large", {}, ""),
    }


@router.get("/")
def practice(request: Request, l1: str = "", accent: str = "", lang: str = "") -> HTMLResponse:
    chosen = setup(request, l1, accent, lang)
    say = request.app.state.service.wording(chosen["l1"], [chosen["lang"]])
    html = render("practice.html", say, setup=chosen, static=STATIC)
    return HTMLResponse(html, headers={"X-Frame-Options": "DENY", "Vary": "Accept-Language"})


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    say = request.app.state.service.wording("", [ENGLISH])
    return HTMLResponse(render("api.html", say, schema=request.app.openapi()))


@router.post("/page/text")
def check_text(who: Who, text: Field) -> dict[str, Any]:
    """Refuses a text before the learner has read it aloud for nothing."""
    who.check_length(text)
    return {"words": shown_words(running_text(text, read_words(text, who.pipeline.dictionary)))}


@router.get("/page/key")
def check_key() -> dict[str, Any]:
    """The guard refuses this without the server's key, so the page knows at once whether to ask for it."""
    return {}


@router.post("/page/dialogue")
def dialogue(who: Who, text: Field) -> Dialogue:
    who.check_length(text)
    return dialogue_of(text, who.pipeline.dictionary)


@router.post("/page/report")
async def report(
    who: Who, audio: UploadFile, text: Field = "", speaker: Field = "", role: Field = "", free: Flag = False
) -> dict[str, Any]:
    return await who.run(_report, audio, text, speaker, role, free, is_slow=free and not text.strip())


def _report(who: Caller, samples: np.ndarray, text: str, speaker: str, role: str, free: bool) -> dict[str, Any]:
    result = who.pipeline.assess(samples, text, speaker=speaker or None, role=role or None, free=free)
    reading = history.to_keep(replace(result, id=digest(samples.tobytes())))  # so that no recording counts twice
    return _shown(who, result, samples) | {"melodies": melodies(result, samples), "reading": reading}


@router.post("/page/kept")
def kept_report(who: Who, readings: UploadFile, speaker: Field = "") -> dict[str, Any]:
    """The report on the first of the readings that the browser has kept. Its recording is gone."""
    if not (results := history.read_kept(readings.file.read(history.MAX_BYTES))):
        raise CaplError("there is no earlier reading")
    return _shown(who, replace(results[0], id=None, speaker=speaker or None), None) | {"melodies": []}


def _shown(who: Caller, result: Assessment, samples: np.ndarray | None) -> dict[str, Any]:
    pipeline, takes = who.pipeline, [make_take(result, samples)]
    words, sentences = retries(result, read_words(result.text, pipeline.dictionary))
    return {
        "html": learner_page(takes, pipeline.diagnoser, who.say, "report.html", audio_left_out=True),
        "text": result.text,
        "words": words,
        "sentences": sentences,
        "priorities": history.needs([result], pipeline),
    }


@router.post("/page/script")
async def manuscript(who: Who, text: Field) -> dict[str, Any]:
    return {"html": await to_thread.run_sync(script_page, await who.check(text), who.say, "manuscript.html")}


@router.post("/page/priorities")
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


@router.post("/page/drill")
def drill(who: Who, need: Annotated[Json[history.Need], Form()]) -> Drill:
    drills = who.service.drills(who.pipeline)
    return drills.make(need.type, need.words[:_MOST_OWN_WORDS], random.Random(), need.changes[:_MOST_CHANGES])


@router.post("/page/attempt")
async def attempt(who: Who, exercise: AnExercise, audio: UploadFile) -> dict[str, Any]:
    return await who.run(_attempt, audio, exercise)


def _attempt(who: Caller, samples: np.ndarray, exercise: Exercise) -> dict[str, Any]:
    result = _assess(who, samples, exercise)
    timed = [word for word in result.words if word.start is not None] if result else []
    return {
        "id": digest(samples.tobytes()),
        "outcome": judge(exercise, result, who.say),
        "src": audio_url(samples),
        "start": timed[0].start if timed else 0,
        "melodies": melodies(result, samples) if result else [],
    }


def _assess(who: Caller, samples: np.ndarray, exercise: Exercise) -> Assessment | None:
    """None for a recording of something else."""
    # Given phones lose what natives may also say in the word, so they are given only where the text would mislead.
    words = read_words(exercise.text, who.pipeline.dictionary)
    usual = [symbol for word in words for own in word.usual for symbol in own.symbols]
    phones = [exercise.phones] if exercise.phones and exercise.phones.split() != usual else None
    try:
        return who.pipeline.assess(samples, exercise.text, phones=phones, free=False)
    except CaplError as error:
        if error.code != "other_text":
            raise
        return None


@router.post("/page/say")
async def speak(who: Who, text: Field, phones: Field = "", slow: Flag = False, voice: Number = 0) -> Response:
    return Response(encode(await who.speak(text, phones, slow, voice), "wav", "pcm_s16le"), media_type="audio/wav")


@router.post("/page/melody")
async def model_melody(who: Who, exercise: AnExercise) -> list[Melody]:
    return await who.run(_melodies, await who.speak(exercise.text, exercise.phones or ""), exercise)


def _melodies(who: Caller, samples: np.ndarray, exercise: Exercise) -> list[Melody]:
    result = _assess(who, samples, exercise)
    return melodies(result, samples) if result else []


@router.post("/page/mouths")
def mouths(who: Who, change: Annotated[Json[SoundChange], Form()], was_heard: Flag = True) -> dict[str, str]:
    drawn = mouth.figures(change, who.pipeline.dictionary.accent, who.say)
    return {"html": render("mouths.html", who.say, mouth=mouth, figures=drawn, was_heard=was_heard)}
