"""One reviewer's work on one batch. All that they did is in the corrections file, which is read anew each time."""

from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from capl.core.errors import CaplError
from capl.core.result import Assessment, WordResult
from capl.core.stored import FAILURES_FILE, RESULTS_FILE, STUDENTS_FILE
from capl.corrections.apply import TeachersView
from capl.corrections.entries import Answer, Entry, Note, Offer, Transcript, Undo, reading_key
from capl.corrections.log import Corrections, append_entry
from capl.corrections.words import corrected_word, is_about, is_all_right, kind_of
from capl.packs.hooks import Plugins
from capl.report.course import Name
from capl.report.marks import mark_of, running_text
from capl.report.pages import recording_name
from capl.report.wording import Wording
from capl.review.places import Choice, place_at, places_in
from capl.review.readings import Reading, Readings

View = dict[str, Any]  # what the page is sent
NoteKind = Literal["level", "grade", "comment"]
Reassess = Callable[[Assessment, Path, str | None], None]  # a result, its audio, and its mended transcript

_AROUND = 4  # words on each side of the one in question
_ANSWERABLE = ("read", "replaced", "skipped")
_NO_SUCH_ANSWER = "that answer does not fit this place"


class Session:
    """A reviewer sees capl's marks and their own answers, and no other reviewer's, so that each judges alone."""

    def __init__(
        self, folder: Path, reviewer: str, plugins: Plugins, language: str, reassess: Reassess | None = None
    ) -> None:
        self._reassess = reassess
        self.folder, self.reviewer, self._plugins = folder, reviewer, plugins
        self._lock = Lock()
        self._loaded: tuple[object, Readings] | None = None
        first = self.readings.all[0]
        self.say = Wording(first.pack, language, first.result.accent, list(plugins.packs.values()))

    @property
    def readings(self) -> Readings:
        """Loaded again after `capl batch` or `capl forget` has changed the folder."""
        with self._lock:
            paths = [self.folder / name for name in (RESULTS_FILE, FAILURES_FILE, STUDENTS_FILE)]
            version = [(path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists()]
            if not self._loaded or self._loaded[0] != version:
                self._loaded = version, Readings.load(self.folder, self._plugins)
            return self._loaded[1]

    def _own(self) -> Corrections:
        return Corrections.read(self.folder, self.reviewer)

    def question(self, start: int = 0) -> View:
        """The first one from `start` on that has no answer. Those that were passed over come round again."""
        readings, own = self.readings, self._own()
        answers = [own.answers(reading.result) for reading in readings.all]
        waiting = []
        for position, question in enumerate(readings.questions):
            word = readings.all[question.result].result.words[question.word]
            given = answers[question.result].get(question.word, ())
            if not any(own.status or is_all_right(own) or is_about(own, word, question.site) for own in given):
                waiting.append(position)
        counts = {"answered": len(readings.questions) - len(waiting), "total": len(readings.questions)}
        if not waiting:
            return counts | {"word": None}
        position = next((position for position in waiting if position >= start), waiting[0])
        question = readings.questions[position]
        reading = readings.all[question.result]
        view = self.word(reading.key, question.word)
        span = reading.result.words[question.word].span_of(question.site)
        place = place_at(view["places"], kind_of(question.site), span)
        return counts | {"position": position, "word": view, "place": place}

    def word(self, key: str, index: int) -> View:
        reading, own = self.readings.find(key), self._own()
        result, word = reading.result, _answerable(reading, index)
        near = running_text(result.text, result.words)[max(index - _AROUND, 0) : index + _AROUND + 1]
        times = [time for piece in near for time in (piece.word.start, piece.word.end) if time is not None]
        return {
            "reading": reading.key,
            "index": index,
            "student": result.speaker,
            "name": self._name(result.speaker),
            "context": [[own.before, own.word.text, own.after + own.gap, own.index == index] for own in near],
            "span": None if word.start is None else [word.start, word.end],
            "phrase": [min(times), max(times)] if times else None,
            "places": list(map(asdict, places_in(word, own.answers(result).get(index, ()), self.say))),
        }

    def answer(self, key: str, index: int, place_index: int, choice: Choice, position: int | None) -> None:
        """`position` is that of the question on the page, if the word came up as one."""
        reading = self.readings.find(key)
        result, word = reading.result, _answerable(reading, index)
        places = places_in(word, self._own().answers(result).get(index, ()), self.say)
        if not 0 <= place_index < len(places) or not (place := places[place_index]).open:
            raise CaplError(_NO_SUCH_ANSWER)
        if choice.verdict != "wrong":
            choice = replace(place.choices[0], verdict=choice.verdict)
        if choice not in place.choices:
            raise CaplError(_NO_SUCH_ANSWER)
        entry = Answer(
            reviewer=self.reviewer,
            speaker=result.speaker,
            kind=place.kind,
            id=result.id,
            reading=reading_key(result),
            text_start=word.text_start or 0,
            spelling=word.text,
            second=(word.start + word.end) / 2 if result.transcribed and word.start is not None and word.end else None,
            phones=" ".join(phone.expected for phone in word.phones),
            start=place.span[0],
            end=place.span[1],
            verdict=choice.verdict,
            said=choice.said,
            stressed=choice.stressed,
            status=choice.status,
            probability=place.probability,
        )
        append_entry(self.folder, replace(entry, offer=self._offer(reading, index, entry, position)))

    def _offer(self, reading: Reading, index: int, answer: Answer, position: int | None) -> Offer:
        readings = self.readings
        if position is None or not 0 <= position < len(readings.questions):
            return "own"
        question = readings.questions[position]
        is_asked = readings.all[question.result] is reading and question.word == index
        return question.offer if is_asked and is_about(answer, reading.result.words[index], question.site) else "own"

    def _name(self, student: Name) -> str:
        return student or self.say("No name")

    def students(self) -> list[View]:
        return [{"student": student, "name": self._name(student)} for student in self.readings.students]

    def student(self, name: Name = None) -> View:
        own = self._own()
        readings = [self._text(reading, own) for reading in self.readings.of(name)]
        notes = asdict(TeachersView.of(self._notes(own).get(name, ())))
        return {"student": name, "name": self._name(name), "readings": readings, **notes}

    def _notes(self, corrections: Corrections) -> dict[Name, list[Note]]:
        return corrections.notes_by_speaker(own.result for own in chain(*self.readings.students.values()))

    def _text(self, reading: Reading, own: Corrections) -> View:
        result, answers = reading.result, own.answers(reading.result)
        words = []
        for piece in running_text(result.text, result.words):
            given = answers.get(piece.index)
            word = corrected_word(piece.word, given, reading.pack, result.accent) if given else piece.word
            shown = {"before": piece.before, "text": word.text, "after": piece.after + piece.gap, "mark": mark_of(word)}
            can_answer = bool(reading.audio) and piece.word.status in _ANSWERABLE and not word.doubtful
            words.append(shown | {"checked": bool(given), "answerable": can_answer})
        view = {"key": reading.key, "name": recording_name(result), "playable": bool(reading.audio), "words": words}
        return view | {"transcript": result.text if result.transcribed and reading.audio else None}

    def mend(self, key: str, text: str) -> None:
        """A text that capl refuses is not saved."""
        result = (reading := self.readings.find(key)).result
        if not result.transcribed or not text.strip():
            raise CaplError("only free speech has a transcript, and it cannot be empty")
        self._assess_again(reading, text)
        entry = Transcript(
            reviewer=self.reviewer, speaker=result.speaker, id=result.id, reading=reading_key(result), text=text
        )
        append_entry(self.folder, entry)

    def _assess_again(self, reading: Reading, text: str | None) -> None:
        assert self._reassess and reading.audio
        self._reassess(reading.result, reading.audio, text)

    def note(self, student: Name, kind: NoteKind, value: float | str | None, replaces: str | None = None) -> str:
        """Returns its key. A text is saved while it is typed, and each part `replaces` the one before."""
        readings = tuple(reading_key(reading.result) for reading in self.readings.of(student))
        note = Note(reviewer=self.reviewer, speaker=student, kind=kind, readings=readings, value=value)
        append_entry(self.folder, note)
        if earlier := next((entry for entry in self._own().history if entry.key == replaces), None):
            self._take_back(earlier)
        return note.key

    def _take_back(self, entry: Entry) -> None:
        append_entry(self.folder, Undo(reviewer=self.reviewer, speaker=entry.speaker, undoes=entry.key))

    def undo(self) -> View:
        """Takes back the reviewer's latest entry that the page can show, and says what and where it was."""
        own = self._own()
        for entry in reversed(own.history):
            if undone := self._undo_note(entry) if isinstance(entry, Note) else self._undo_in_reading(entry, own):
                said = self.say("Undone for {name}: {what}", name=self._name(undone["student"]), what=undone["what"])
                return undone | {"undone": said}
        return {"undone": None}

    def _undo_note(self, note: Note) -> View | None:
        as_if_filled = Corrections([replace(note, value="")])  # one that clears a field can be undone too
        if note.speaker not in self.readings.students or not self._notes(as_if_filled):
            return None
        self._take_back(note)
        field = {"level": self.say("Level"), "grade": self.say("Grade"), "comment": self.say("Comment")}[note.kind]
        value = f"{note.value:g}" if isinstance(note.value, float) else note.value
        what = f"{field} “{value}”" if value else self.say("{field} cleared", field=field)
        return {"student": note.speaker, "what": what, "field": note.kind}

    def _undo_in_reading(self, entry: Answer | Transcript, own: Corrections) -> View | None:
        same = [reading for reading in self.readings.all if reading_key(reading.result) == entry.reading]
        if not (reading := max(same, key=lambda reading: reading.result.speaker == entry.speaker, default=None)):
            return None
        undone: View = {"student": reading.result.speaker}
        if isinstance(entry, Transcript):
            self._take_back(entry)
            self._assess_again(reading, Corrections.read(self.folder).transcripts.get(entry.reading))
            return undone | {"what": self.say("Transcript"), "field": reading.key}
        if (index := next((at for at, given in own.answers(reading.result).items() if entry in given), None)) is None:
            return None
        self._take_back(entry)
        word, view = reading.result.words[index], self.word(reading.key, index)
        positions = range(len(self.readings.questions))
        return undone | {
            "what": self.say("your answer on “{word}”", word=word.text),
            "word": view,
            "place": place_at(view["places"], entry.kind, entry.span_in(word)),
            "position": next((at for at in positions if self._offer(reading, index, entry, at) != "own"), None),
        }


def _answerable(reading: Reading, index: int) -> WordResult:
    words = reading.result.words
    if not 0 <= index < len(words) or words[index].status not in _ANSWERABLE:
        raise CaplError(_NO_SUCH_ANSWER)
    return words[index]
