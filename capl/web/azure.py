"""Azure's REST API for short audio, so that an app that calls it needs only another address."""

import base64
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Request

from capl.analysis.stored_words import pronunciation_of
from capl.core.azure import Json, Wanted, azure_json
from capl.core.errors import CaplError
from capl.web.api import translated
from capl.web.guard import AZURE_PATH, refusal_of
from capl.web.service import Caller, Choices, choices

router = APIRouter(include_in_schema=False)

# The values that capl honours, the default first.
_FLAG = ("False", "True")
_ADDRESS = {"language": ("en-US", "en-GB"), "format": ("simple", "detailed"), "profanity": ("raw",)}
_HEADER = {
    "GradingSystem": ("FivePoint", "HundredMark"),
    "Granularity": ("Phoneme", "Word", "FullText"),
    "Dimension": ("Basic", "Comprehensive"),
    "EnableMiscue": _FLAG,
    "EnableProsodyAssessment": _FLAG,
    "PhonemeAlphabet": ("SAPI", "IPA"),
    "NBestPhonemeCount": tuple(map(str, range(11))),
}
# Azure answers a recording that it can open but not judge with 200, and one of these.
_STATUSES = {
    **dict.fromkeys(("audio_silent", "no_speech"), "InitialSilenceTimeout"),
    **dict.fromkeys(("audio_noisy", "second_voice", "two_voices"), "BabbleTimeout"),
    **dict.fromkeys(("other_text", "other_language", "stopped_early", "text_longer_than_audio"), "NoMatch"),
    **dict.fromkeys(("audio_clipped", "audio_echo", "audio_gated", "audio_speed"), "NoMatch"),
}
_STREAM_HEADER = slice(44, 50)  # where a second WAV header starts, if a whole file follows a stream's own


@router.post(AZURE_PATH)
async def recognize(request: Request) -> Json:
    if not request.query_params.get("language"):
        raise CaplError("the address needs the parameter language, such as language=en-US", field="language")
    # Microsoft's samples send usePipelineVersion, which chooses among their own servers.
    address = _read(request.query_params, _ADDRESS, [*Choices._fields, "usePipelineVersion"])
    parameters = _read(_header(request), _HEADER, ["ReferenceText"])
    chosen = choices(request)
    chosen = chosen._replace(accent=chosen.accent or address["language"])
    who = await to_thread.run_sync(Caller, request.app.state.service, chosen, request)
    text, body = parameters["ReferenceText"], await request.body()
    if body.startswith(b"RIFF") and (inner := body.find(b"RIFF", _STREAM_HEADER.start, _STREAM_HEADER.stop)) > 0:
        body = body[inner:]
    try:
        return await who.run(_assessed, body, parameters, is_slow=not text.strip())
    except CaplError as error:
        if error.code not in _STATUSES:
            raise
        refusal = asdict(refusal_of(request, error))
        return {"RecognitionStatus": _STATUSES[error.code], "Offset": 0, "Duration": 0, "Capl": refusal}


def _header(request: Request) -> dict[str, Any]:
    try:
        header = request.headers["pronunciation-assessment"]
        if isinstance(parameters := json.loads(base64.b64decode(header + "=="), strict=False), dict):
            return parameters
    except (KeyError, ValueError):
        pass
    message = "send the header Pronunciation-Assessment, with a JSON object in Base64; plain recognition is not served"
    raise CaplError(message, field="Pronunciation-Assessment")


def _read(given: Mapping[str, Any], known: Mapping[str, tuple[str, ...]], open_ended: Iterable[str]) -> dict[str, str]:
    """Azure minds the case of neither names nor values, and takes true and "True" alike."""
    read = {name: values[0] for name, values in known.items()} | dict.fromkeys(open_ended, "")
    names = {name.lower(): name for name in read}
    for key, value in given.items():
        if value in (None, ""):
            continue
        if not (name := names.get(key.lower())):
            raise CaplError(f"capl cannot honour {key[:40]!r}; it takes {', '.join(read)}", field=key[:40])
        values = {own.lower(): own for own in known.get(name, [str(value)])}
        if str(value).lower() not in values:
            message = f"capl cannot honour {name}={str(value)[:40]!r}; it takes {', '.join(known[name])}"
            raise CaplError(message, field=name)
        read[name] = values[str(value).lower()]
    return read


def _assessed(who: Caller, samples: np.ndarray, parameters: dict[str, str]) -> Json:
    text = parameters["ReferenceText"]
    wanted = Wanted(
        top_score=5 if parameters["GradingSystem"] == "FivePoint" else 100,
        words=parameters["Granularity"] != "FullText",
        phonemes=parameters["Granularity"] == "Phoneme",
        comprehensive=parameters["Dimension"] == "Comprehensive",
        miscue=parameters["EnableMiscue"] == "True",
        prosody=parameters["EnableProsodyAssessment"] == "True",
        alternatives=int(parameters["NBestPhonemeCount"]),
    )
    if parameters["PhonemeAlphabet"] == "IPA":
        symbol = who.pipeline.accent.symbol
        wanted = replace(wanted, symbol=symbol, symbols=lambda word: pronunciation_of(word, who.say.accent).ipa)
    return azure_json(translated(who.pipeline.assess(samples, text, free=not text.strip()), who.say), wanted)
