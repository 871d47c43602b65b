"""Results as HTML. Pages are single files that load nothing, and all users' text is escaped."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, reduce
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.tally import Tally
from capl.analysis.stored_words import accent_named
from capl.analysis.takes import Words
from capl.audio.contours import STEP, measure_contours
from capl.audio.decoding import encode
from capl.core.files import safe_name
from capl.core.frames import RATE
from capl.core.options import DEFAULT_ACCENT
from capl.core.result import Assessment, Priority, WordResult
from capl.core.stored import StoredFailure
from capl.corrections.apply import Reviewed
from capl.packs.pack import STRESS
from capl.packs.sound_change import expected_symbols
from capl.report import account, marks, wording
from capl.report.wording import Wording
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.word_classes import is_function_word

PIXELS_PER_SECOND = 200
HEIGHT = 120

_COLUMN = 2  # pixels

Voice = Callable[[str, str | None], str]  # a word and perhaps its phones, to the address of its sound


@dataclass(frozen=True)
class Plot:
    """The geometry of the waveform and pitch plot, which a template draws as SVG."""

    width: int
    waveform: str  # SVG path data
    pitch: str
    pitch_range: tuple[int, int] | None  # Hz at the bottom and the top
    scale: float = PIXELS_PER_SECOND
    height: int = HEIGHT


def plot_recording(samples: np.ndarray) -> Plot:
    block = RATE * _COLUMN // PIXELS_PER_SECOND
    peaks = np.abs(samples[: len(samples) // block * block]).reshape(-1, block).max(axis=1)
    heights = np.maximum(1, peaks / peaks.max() * HEIGHT / 2).astype(int)
    waveform = "".join(f"M{index * _COLUMN} {HEIGHT // 2 - h}v{2 * h}" for index, h in enumerate(heights))
    pitch = measure_contours(samples).pitch
    voiced = np.flatnonzero(~np.isnan(pitch))
    if not len(voiced):
        return Plot(len(peaks) * _COLUMN, waveform, "", None)
    # A few frames of creak or hiss would stretch the scale until the voice looked flat.
    low, high = (np.percentile(pitch[voiced], [2, 98]) * [0.8, 1.25]).astype(int).tolist()
    voiced = voiced[(pitch[voiced] >= low) & (pitch[voiced] <= high)]
    rows = HEIGHT * (1 - np.log(pitch[voiced] / low) / np.log(high / low))
    moves = np.where(np.diff(voiced, prepend=-2) > 1, "M", "L")
    path = "".join(
        f"{move}{x:.0f} {y:.0f}" for move, x, y in zip(moves, voiced * STEP * PIXELS_PER_SECOND, rows, strict=True)
    )
    return Plot(len(peaks) * _COLUMN, waveform, path, (low, high))


@cache
def environment() -> Environment:
    """A package keeps its own templates, which may extend those of the reports."""
    made = Environment(
        loader=FileSystemLoader(sorted(Path(__file__).parent.parent.glob("*/templates"))),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (marks.expected_ipa, marks.heard_ipa, marks.percent, marks.shown, marks.chances, marks.accent_name)
    made.filters |= {own.__name__: own for own in (*filters, recording_name)}
    made.filters["student_key"] = lambda name: safe_name(name or "")  # by which `capl forget` finds a student on a page
    made.tests |= {"missable": marks.may_be_missed, "serious": marks.is_serious}
    made.tests["listed"] = lambda name, week: week.lists(name)
    made.globals |= {"marks": marks, "account": account, "wording": wording}
    return made


def recording_name(recording: Assessment | StoredFailure) -> str:
    """Its file's name, after its id if that says more. Nothing where both only repeat the speaker's name."""
    file = PureWindowsPath(recording.audio or "")  # which takes both kinds of slash
    if file.name and PureWindowsPath(recording.id or file).name in (file.name, file.stem):
        return "" if file.stem == recording.speaker else file.name
    own = recording.id if recording.id and recording.id != recording.speaker else ""
    return f"{own} ({file.name})" if own and file.name else own or file.name


def render(template: str, say: Wording | None = None, **values: Any) -> str:
    return environment().get_template(template).render({"say": say, "today": date.today()} | values)


def audio_url(samples: np.ndarray) -> str:
    # FLAC has no encoder delay, so a word's times hold exactly.
    return "data:audio/flac;base64," + base64.b64encode(encode(samples, "flac", "flac")).decode()


def model_voice(accent: str = DEFAULT_ACCENT) -> Voice:
    from capl.voices.model_voice import ModelVoice

    voice = ModelVoice(Dictionary(accent=accent_named(accent)))

    @cache
    def clip(word: str, phones: str | None) -> str:
        return audio_url(voice.speak_word(Pronunciation.parse(word.lower(), phones)) if phones else voice.speak(word))

    return clip


@dataclass(frozen=True)
class Take:
    """One recording on a page."""

    result: Assessment
    audio_url: str | None
    plot: Plot | None
    shown: Words | None = None  # its part of the text, where another take has the rest
    reviewed: Reviewed | None = None


def make_take(result: Assessment, samples: np.ndarray | None, plotted: bool = True) -> Take:
    if samples is None:
        return Take(result, None, None)
    return Take(result, audio_url(samples), plot_recording(samples) if plotted else None)


def _own_words(priority: Priority, results: Sequence[Assessment]) -> dict[str, tuple[str, str | None]]:
    """Each with how it is shown, and its phones, so that a homograph is said as it was meant."""
    words: dict[str, tuple[str, str | None]] = {word: (word, None) for word in priority.words}
    for word in (word for result in results for word in result.words if word.text in words):
        for error in (error for error in word.errors if error.type == priority.type):
            shown = marks.spell_stress(word, error.phone) if error.type == STRESS else word.text
            words[word.text] = shown, _phones_to_say(word)
    return words


def _phones_to_say(word: WordResult) -> str | None:
    """None for several spoken words, and for a function word, whose weak form is not said alone."""
    if not word.ipa or " " in word.ipa or is_function_word(word.text.lower()):
        return None
    return expected_symbols(word)


def learner_page(
    takes: Sequence[Take],
    diagnoser: Diagnoser,
    say: Wording,
    template: str = "learner.html",
    voice: Voice | None = None,
    **values: Any,
) -> str:
    """One learner's report on all these recordings together. With `voice`, the words to practise can be heard."""
    results = [take.result for take in takes]
    tally = reduce(Tally.add, results, Tally())
    level = values["homework"].teacher.level if "homework" in values else None
    summary = diagnoser.summary(results[0].speaker, tally, level)
    cards = [(priority, _own_words(priority, results)) for priority in summary.priorities[: marks.SHOWN_PRIORITIES]]
    to_practise: dict[str, str | None] = {word: None for priority, _ in cards for word in chain(*priority.pairs)}
    to_practise |= {word: phones for _, own in cards for word, (_, phones) in own.items()}
    return render(
        template,
        replace(say, accent=results[0].accent),
        takes=takes,
        results=results,
        words=[word for own in takes for at, word in enumerate(own.result.words) if not own.shown or at in own.shown],
        summary=summary,
        cards=cards,
        clips={word: voice(word, phones) for word, phones in to_practise.items()} if voice else {},
        means=diagnoser.level_rates(tally, level),
        **{"homework": None, "uncounted": (), "audio_left_out": False} | values,
    )
