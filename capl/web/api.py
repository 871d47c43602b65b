"""The JSON API and the metrics, for other programs."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from fastapi import APIRouter, Depends, Request, UploadFile
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from capl import __version__
from capl.analysis.words.script import ScriptCheck
from capl.audio.decoding import encode
from capl.core.errors import CaplError
from capl.core.result import Assessment
from capl.report.wording import Wording, languages
from capl.web.guard import Refusal
from capl.web.service import Audio, Caller, Choices, Field, Flag, Service, Who

router = APIRouter()

_REFUSALS: dict[int | str, dict] = {
    401: {"model": Refusal, "description": "The server has a key, and the request lacks it as a bearer token"},
    413: {"model": Refusal, "description": "The upload is too large"},
    422: {"model": Refusal, "description": "The input cannot be used; `code` and `detail` say why"},
    503: {"model": Refusal, "description": "Busy, or a model is missing"},
}
_SOUND: dict[int | str, dict] = {200: {"content": {"audio/wav": {}}}}


@dataclass(frozen=True)
class Health:
    status: str
    version: str
    recognizer: str
    packs: dict[str, list[str]]  # each `l1`, with the values that `lang` can take
    accents: list[str]


async def _refuse_unknown_fields(request: Request, who: Who) -> None:
    """A misspelt `l1` would otherwise give another language's results."""
    own = [name for name in inspect.signature(request.scope["endpoint"]).parameters if name != "who"]
    refuse_unknown(await request.form(), [*own, *Choices._fields], "form")
    refuse_unknown(request.query_params, Choices._fields, "address")


def refuse_unknown(given: Iterable[str], known: Sequence[str], place: str) -> None:
    if unknown := [name[:40] for name in given if name not in known]:
        raise CaplError(f"unknown field {unknown[0]!r}; the {place} takes {', '.join(known)}", field=unknown[0])


_STRICT = [Depends(_refuse_unknown_fields)]


@router.get("/api/health")
async def health(request: Request) -> Health:
    """Answers at once, even while the server is busy."""
    service: Service = request.app.state.service
    packs = {l1: languages(pack) for l1, pack in service.packs.items()}
    return Health("ok", __version__, service.pipeline().folder.recognizer, packs, list(service.accents))


@router.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.post("/api/assess", response_model=Assessment, responses=_REFUSALS, dependencies=_STRICT)
async def assess(
    who: Who,
    audio: UploadFile,
    text: Field = "",
    speaker: Field = "",
    phones: Field = "",
    role: Field = "",
    free: Flag = False,
) -> Response:
    """Assess one recording of a text, or of `free` speech.

    `phones` gives each written word's phones in ARPAbet or IPA, separated by `|`; an empty part uses the dictionary.
    `role` is the speaker label of a dialogue whose lines are graded.
    Free speech needs no `text`. One that is given is its mended transcript.
    """
    body = await assessment(who, audio, text, speaker, phones, role, free)
    return Response(body, media_type="application/json", headers={"Content-Language": who.say.language})


async def assessment(who: Caller, audio: Audio, text: str, speaker: str, phones: str, role: str, free: bool) -> str:
    free = free or (who.pipeline.options.free and not text)
    options = {"speaker": speaker or None, "phones": phones_by_word(phones), "role": role or None, "free": free}
    return await who.run(_assessed, audio, text, options, is_slow=free and not text.strip())


def phones_by_word(phones: str) -> list[str | None] | None:
    return [word.strip() or None for word in phones.split("|")] if phones else None


def _assessed(who: Caller, samples: np.ndarray, text: str, options: dict) -> str:
    return translated(who.pipeline.assess(samples, text, **options), who.say).to_json()


@router.post("/api/script", responses=_REFUSALS, dependencies=_STRICT)
async def script(who: Who, text: Field) -> ScriptCheck:
    """Mark the words of a manuscript that listeners may miss."""
    return await who.check(text)


@router.post("/api/say", response_class=Response, responses=_SOUND | _REFUSALS, dependencies=_STRICT)
async def say(who: Who, text: Field, phones: Field = "", slow: Flag = False) -> Response:
    """Speak a text in the model voice, as a WAV file. `phones` gives one word's phones."""
    samples = await who.speak(text, phones, slow)
    return Response(encode(samples, "wav", "pcm_s16le"), media_type="audio/wav")


def translated(result: Assessment, say: Wording) -> Assessment:
    level = result.intelligibility
    return replace(
        result,
        priorities=tuple(
            replace(own, title=say.title(own.type), advice=say.advice(own.type)) for own in result.priorities
        ),
        intelligibility=level and replace(level, description=say(level.description), source=say(level.source)),
        notes=tuple(map(say, result.notes)),
    )
