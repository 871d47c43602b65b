"""A result in the JSON of Azure's REST API for short audio. docs/azure.md maps the fields."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from capl.core.frames import Seconds
from capl.core.result import Assessment, PhoneResult, WordResult

Json = dict[str, Any]

_TICKS = 10_000_000  # in a second
_LEAST_SCORE = 60  # below it, Azure calls a word mispronounced
_SAPI = {("AH", 0): "ax", ("ER", 0): "ax r", ("HH", None): "h"}


def _sapi(phone: str, stress: int | None) -> str:
    return _SAPI.get((phone, stress), phone.lower())


@dataclass(frozen=True)
class Wanted:
    """What Azure's parameters choose. The defaults give everything."""

    top_score: int = 100
    words: bool = True
    phonemes: bool = True
    comprehensive: bool = True
    miscue: bool = True
    prosody: bool = True
    alternatives: int = 5
    symbol: Callable[[str, int | None], str] = _sapi
    symbols: Callable[[WordResult], Sequence[str]] = lambda word: [_sapi(p.expected, p.stress) for p in word.phones]

    def scores(self, **scores: float | None) -> Json:
        return {name: own and round(own * self.top_score / 100, 2) for name, own in scores.items()}


def azure_text(result: Assessment) -> str:
    return json.dumps(azure_json(result, Wanted()), ensure_ascii=False, indent=2) + "\n"


def azure_json(result: Assessment, wanted: Wanted) -> Json:
    said = [word for word in result.words if word.status in ("read", "replaced")]
    lexical = " ".join(word.text.lower() for word in said)
    as_written = sum(word.status == "read" and not word.doubtful for word in said)
    best: Json = {"Confidence": round(as_written / max(1, len(said)), 3), "Display": result.text}
    best |= dict.fromkeys(("Lexical", "ITN", "MaskedITN"), lexical) | wanted.scores(AccuracyScore=result.pronunciation)
    if wanted.comprehensive:
        fluency = result.fluency.score if result.fluency else None
        completeness = result.completeness and 100 * result.completeness
        best |= wanted.scores(FluencyScore=fluency, CompletenessScore=completeness, PronScore=result.score)
    if wanted.prosody:
        best |= wanted.scores(ProsodyScore=result.prosody.score if result.prosody else None)
    if wanted.words:
        best["Words"] = _words(result, wanted)
    level = result.intelligibility
    own = {"level": level and level.score, "priorities": list(map(asdict, result.priorities)), "notes": result.notes}
    times = _times(said[0].start, said[-1].end) if said else _times(0, 0)
    return {"RecognitionStatus": "Success", **times, "DisplayText": result.text, "NBest": [best], "Capl": own}


def _times(start: Seconds | None, end: Seconds | None) -> Json:
    """Azure gives 0 for what was not said."""
    first, last = (round((time or 0) * _TICKS) for time in (start, end))
    return {"Offset": first, "Duration": last - first}


def _words(result: Assessment, wanted: Wanted) -> list[Json]:
    extra = [{"Word": "", **_times(span.start, span.end), "AccuracyScore": 0.0} for span in result.extra]
    extra = [own | {"ErrorType": "Insertion"} for own in extra if wanted.miscue]
    words = []
    for index, word in enumerate(result.words):
        while extra and word.start is not None and extra[0]["Offset"] < word.start * _TICKS:
            words.append(extra.pop(0))
        if word.status in ("read", "replaced", "skipped"):
            words.append(_word(result, index, wanted))
    return words + extra


def _word(result: Assessment, index: int, wanted: Wanted) -> Json:
    word = result.words[index]
    own: Json = {"Word": word.text.lower(), **_times(word.start, word.end), **_accuracy(word, word.score, wanted)}
    if wanted.comprehensive or wanted.miscue:
        own["ErrorType"] = _error_type(word, wanted)
    if wanted.prosody:
        own["Feedback"] = {"Prosody": _prosody(result, index)}
    if wanted.phonemes:
        symbols, edges = wanted.symbols(word), [*(syllable.phone for syllable in word.syllables[1:]), None]
        own["Syllables"] = [
            {"Syllable": "".join(symbols[syllable.phone : end]).replace(" ", ""), "Grapheme": syllable.text.lower()}
            | _times(syllable.start, syllable.end)
            | _accuracy(word, syllable.score, wanted)
            for syllable, end in zip(word.syllables, edges, strict=False)
        ]
        own["Phonemes"] = [_phoneme(word, *phone, wanted) for phone in zip(word.phones, symbols, strict=True)]
    return own | {"Capl": {"status": word.status, "errors": list(map(asdict, word.errors))}}


def _accuracy(word: WordResult, score: float | None, wanted: Wanted) -> Json:
    return wanted.scores(AccuracyScore=0.0 if word.status == "skipped" else score)


def _error_type(word: WordResult, wanted: Wanted) -> str:
    if word.status == "skipped" and wanted.miscue:
        return "Omission"
    is_serious = any(error.sure and error.severity == "serious" for error in word.errors)
    is_low = word.score is not None and word.score < _LEAST_SCORE
    return "Mispronunciation" if word.status != "read" or is_serious or is_low else "None"


def _phoneme(word: WordResult, phone: PhoneResult, symbol: str, wanted: Wanted) -> Json:
    own: Json = {"Phoneme": symbol, **_times(phone.start, phone.end), **_accuracy(word, phone.score, wanted)}
    if wanted.alternatives:
        own["NBestPhonemes"] = [
            {"Phoneme": symbol if other.phone == phone.expected else wanted.symbol(other.phone, phone.stress)}
            | wanted.scores(Score=100 * other.probability)
            for other in phone.alternatives
            if other.phone
        ][: wanted.alternatives]
    return own


def _prosody(result: Assessment, index: int) -> Json:
    """Azure tells of the break before each word, and of a flat reading at every word."""
    pause = next((own for own in result.fluency.pauses if own.after == index - 1), None) if result.fluency else None
    is_unexpected = bool(pause and pause.misplaced)
    is_flat = bool(result.prosody and any(comment.kind == "flat" for comment in result.prosody.comments))
    before = {
        "ErrorTypes": ["UnexpectedBreak" if is_unexpected else "None"],
        "UnexpectedBreak": {"Confidence": float(is_unexpected)},
        "BreakLength": _times(pause.start, pause.end)["Duration"] if pause else 0,
    }
    return {"Break": before, "Intonation": {"ErrorTypes": ["Monotone"] if is_flat else []}}
