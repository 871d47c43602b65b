"""The rows of each exported table: those of a result, and a speaker's figures pooled over their recordings.

docs/corpora.md describes the columns.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.tally import Tally
from capl.core.result import Assessment, Rate, SiteResult, WordResult
from capl.core.stored import StoredFailure
from capl.core.students import KEY_COLUMN
from capl.corrections.apply import Reviewed
from capl.export.study import Sample
from capl.packs.pack import OTHER
from capl.report.course import is_poor

Cells = dict[str, object]

_LEVEL = {"level": "score", "level_low": "low", "level_high": "high"}
_FLUENCY = {"fluency": "score"} | {n: n for n in ("words_per_minute", "articulation_rate", "repeats", "fillers")}
_FLUENCY |= {n: n for n in ("speaking_time", "mean_length_of_run", "pauses_per_minute", "fillers_per_minute")}
_PROSODY = {"prosody": "score"} | {n: n for n in ("pitch_range", "stress_contrast")}

_RECORDING_FIELDS: tuple[str, ...] = ("audio", "text", "role", "offset", "duration", "accent", "capl", "recognizer")
_RECORDING_FIELDS += ("score", "pronunciation", "completeness", "transcribed")
_CONDITIONS = {"noise": "noise", "echo": "echo", "narrow_band": "narrow_band", "poor_recording": "poor"}
_WORD_FIELDS: tuple[str, ...] = ("status", "start", "end", "score", "intelligibility", "ipa", "heard_ipa")
_WORD_FIELDS += ("text_start", "text_end", "doubtful")
_PHONE_FIELDS = ("expected", "heard", "stress", "start", "end", "score")
_SYLLABLE_FIELDS = ("ipa", "stress", "start", "end", "score")
_SITE_FIELDS: tuple[str, ...] = ("type", "expected", "heard", "probability", "severity", "makes_word", "stressed")
_SITE_FIELDS += ("start", "end", "identified")

WHOSE = ("speaker", KEY_COLUMN, "batch")
_IN_WORD = ("id", *WHOSE, "word_index", "word")
COLUMNS: dict[str, tuple[str, ...]] = {
    "recordings.csv": (
        *("id", *WHOSE, "status", *_RECORDING_FIELDS, "pack", *_LEVEL, *_FLUENCY, "pauses"),
        *("misplaced_pauses", *_PROSODY, *_CONDITIONS, "ungraded", "priorities", "failure", "reason"),
    ),
    "words.csv": (*_IN_WORD, *_WORD_FIELDS, "expected", "heard", "guessed", "errors", "pause_after", "pause_misplaced"),
    "phones.csv": (*_IN_WORD, "phone_index", *_PHONE_FIELDS, "errors", "syllable_index", "alternatives"),
    "syllables.csv": (*_IN_WORD, "syllable_index", "syllable", *_SYLLABLE_FIELDS),
    "sites.csv": (*_IN_WORD, "site_index", "phone_index", *_SITE_FIELDS, "flagged", "counted"),
}
# In a batch that a teacher has corrected, the columns above follow the corrections, and these are added.
REVIEW_COLUMNS = {
    "recordings.csv": ("capl_score", "capl_level", "teacher_level", "grade"),
    "words.csv": ("capl_score", "capl_errors"),
    "sites.csv": ("reviewer", "capl_flagged", "capl_probability"),
    "speaker_scores.csv": ("teacher_level", "grade"),
}

SCORES = ("score", "pronunciation", "completeness", "fluency", "prosody", "words_per_minute")
SCORE_MEASURES = ("level", *SCORES)  # every other measure is an error's rate

_SPEAKER_LEVEL = {"level": "score", "level_margin": "margin", "level_low": "low", "level_high": "high"}
_SPEAKER_LEVEL |= {"needs_more_reading": "needs_more_reading"}
_COUNTS = ("recordings", "failed", "poor_recordings", "phones_counted")
_RATE = ("errors", "sites", "rate", "low", "high")

COLUMNS |= {
    "speaker_scores.csv": (*WHOSE, "pack", *_COUNTS, *SCORES, *_SPEAKER_LEVEL),
    "speaker_rates.csv": (*WHOSE, "pack", "type", *_RATE),
}


def varying_cells(result: Assessment) -> Cells:
    """Those of recordings.csv that depend on the pack and the plugins. A plugin's lists and objects fit no cell."""
    rates = {f"{name} {part}": getattr(own, part) for name, own in result.error_rates.items() for part in _RATE}
    fields = {f"{name}.{field}": value for name, own in result.analyses.items() for field, value in own.items()}
    return {**rates, **{name: value for name, value in fields.items() if not isinstance(value, list | dict)}}


def failure_row(failure: StoredFailure) -> Cells:
    return _fields(failure, ("audio", "text", "reason")) | {"status": "failed", "failure": failure.code}


def result_rows(reviewed: Reviewed) -> Iterator[tuple[str, Cells]]:
    """Each row with its table's name. The cells that all of a recording's rows share are left to the caller."""
    result, original = reviewed.result, reviewed.original
    level = original.intelligibility
    yield "recordings.csv", _recording(result) | {"capl_score": original.score, "capl_level": level and level.score}
    pauses = {pause.after: pause for pause in result.fluency.pauses} if result.fluency else {}
    for index, word in enumerate(result.words):
        place: Cells = {"word_index": index, "word": word.text}
        own = original.words[index]
        cells = place | _word(word) | {"capl_score": own.score, "capl_errors": _error_count(own)}
        if pause := pauses.get(index):
            cells |= {"pause_after": round(pause.end - pause.start, 3), "pause_misplaced": pause.misplaced}
        elif result.fluency:
            cells |= {"pause_after": 0, "pause_misplaced": False}
        yield "words.csv", cells
        yield from (("phones.csv", place | phone) for phone in phone_rows(word))
        for at, syllable in enumerate(word.syllables):
            cells = {"syllable_index": at, "syllable": syllable.text} | _fields(syllable, _SYLLABLE_FIELDS)
            yield "syllables.csv", place | cells
        yield from (("sites.csv", place | site) for site in _sites(reviewed, index))


def _fields(value: object, names: tuple[str, ...]) -> Cells:
    return {name: getattr(value, name) for name in names}


def _recording(result: Assessment) -> Cells:
    cells = _fields(result, _RECORDING_FIELDS) | varying_cells(result)
    cells["ungraded"] = round(sum(span.end - span.start for span in result.ungraded), 3)
    cells |= {"status": "assessed", "pack": result.l1, "priorities": " ".join(own.type for own in result.priorities)}
    parts = (result.intelligibility, result.fluency, result.prosody, result.conditions)
    for part, names in zip(parts, (_LEVEL, _FLUENCY, _PROSODY, _CONDITIONS), strict=True):
        if part:
            cells |= {column: getattr(part, name) for column, name in names.items()}
    if result.fluency:
        pauses = result.fluency.pauses
        cells |= {"pauses": len(pauses), "misplaced_pauses": sum(pause.misplaced for pause in pauses)}
    return cells


def _word(word: WordResult) -> Cells:
    expected = " ".join(phone.expected for phone in word.phones)
    return {
        **word.features,
        **_fields(word, (*_WORD_FIELDS, "heard", "guessed")),
        "expected": expected,
        "errors": _error_count(word),
    }


def _error_count(word: WordResult) -> int | None:
    return len(word.errors) if word.status == "read" else None


def phone_rows(word: WordResult) -> Iterator[Cells]:
    for index, phone in enumerate(word.phones):
        errors = sum(error.phone == index for error in word.errors) if word.status == "read" else None
        syllable = sum(own.phone <= index for own in word.syllables) - 1 if word.syllables else None
        cells: Cells = {"phone_index": index, "errors": errors, "syllable_index": syllable}
        cells["alternatives"] = " ".join(f"{own.phone or 0}:{own.probability:g}" for own in phone.alternatives)
        yield _fields(phone, _PHONE_FIELDS) | cells


def _sites(reviewed: Reviewed, word_index: int) -> Iterator[Cells]:
    """In an order that rests on the word and not on what was heard, so that `site_index` is stable."""
    word = reviewed.result.words[word_index]
    errors = {_identity(error): error for error in word.errors}
    sites = [site for site in word.sites if _identity(site) not in errors] + list(word.errors)
    for index, site in enumerate(sorted(sites, key=lambda site: (site.phone, site.type, word.span_of(site)))):
        cells = {"site_index": index, "phone_index": site.phone, **_fields(site, _SITE_FIELDS)}
        cells |= {"flagged": _identity(site) in errors, "counted": word.counts_toward_rates}
        if word_index in reviewed.answers:
            yield cells | _review_cells(reviewed, word_index, site)
        else:
            yield cells | {"capl_flagged": cells["flagged"], "capl_probability": site.probability}


def _review_cells(reviewed: Reviewed, word_index: int, site: SiteResult) -> Cells:
    answer, own = reviewed.answer_at(word_index, site), reviewed.own_site(word_index, site)
    marked = set(map(_identity, reviewed.original.words[word_index].errors))
    return {
        "reviewer": answer and answer.reviewer,
        "capl_flagged": own is not None and _identity(own) in marked,
        "capl_probability": own and own.probability,
    }


def _identity(site: SiteResult) -> tuple[object, ...]:
    """An error is its site with more filled in, such as the severity."""
    return site.type, site.phone, site.expected, site.heard, site.start, site.end


def _pooled(diagnoser: Diagnoser, results: Sequence[Assessment]) -> tuple[Cells, dict[str, Rate]]:
    """The batch's own summary of a speaker, without the priorities, which take most of its time."""
    tally = reduce(Tally.add, results, Tally())
    cells: Cells = {name: getattr(tally, name).mean(3 if name == "completeness" else 1) for name in SCORES}
    if level := diagnoser.level(tally):
        cells |= {column: getattr(level, name) for column, name in _SPEAKER_LEVEL.items()}
    return cells | {"phones_counted": tally.sites[OTHER]}, tally.rates()


def measures(diagnoser: Diagnoser, results: Sequence[Assessment]) -> dict[str, float]:
    """The level, the scores and each error's rate, where they are known."""
    cells, rates = _pooled(diagnoser, results)
    figures = {name: cells.get(name) for name in SCORE_MEASURES} | {name: own.rate for name, own in rates.items()}
    return {name: figure for name, figure in figures.items() if isinstance(figure, int | float)}


def speaker_rows(sample: Sample) -> Iterator[tuple[str, Cells]]:
    """A speaker all of whose recordings failed has a row of scores too, so that no one drops out unseen."""
    results = sample.counted
    cells: Cells = {"recordings": len(results), "failed": len(sample.recordings) - len(sample.results)}
    if results:
        (figures, rates), pack = _pooled(sample.batch.diagnoser(results[0].l1), results), results[0].l1
        cells |= figures | {"pack": pack, "poor_recordings": sum(map(is_poor, results))}
        for error, rate in rates.items():
            yield "speaker_rates.csv", {"pack": pack, "type": error, **{name: getattr(rate, name) for name in _RATE}}
    yield "speaker_scores.csv", cells
