"""The practice page, and the routes that only it uses. The page holds all state; the server keeps none."""

import mimetypes
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, UploadFile
from fastapi.responses import HTMLResponse

from capl import __version__
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.options import accent_code
from capl.core.result import Assessment
from capl.packs.pack import OTHER, Pack
from capl.practice import history
from capl.practice.dialogue import Dialogue, dialogue_of, shown_words
from capl.practice.exercises import retries
from capl.practice.melody import melodies
from capl.report.marks import running_text
from capl.report.pages import learner_page, make_take
from capl.report.script import script_page
from capl.report.wording import ENGLISH, Wording, languages, refusal_text
from capl.text.words import read_words
from capl.web import guard, practising
from capl.web.caller import Caller, Field, Flag, Who
from capl.web.rendering import render
from capl.web.service import MAX_SECONDS, Service

router = APIRouter(include_in_schema=False)
router.include_router(practising.router)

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
    drilled = [name for name in pack.types if name != OTHER and service.drills(pack.l1, own_accent).has_words(name)]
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
def report(
    who: Who, audio: UploadFile, text: Field = "", speaker: Field = "", role: Field = "", free: Flag = False
) -> dict[str, Any]:
    return who.run(_report, audio, text, speaker, role, free, is_slow=free and not text.strip())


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
def manuscript(who: Who, text: Field) -> dict[str, Any]:
    return {"html": script_page(who.check(text), who.say, "manuscript.html")}
