"""The sentences that the terminal and the pages share, in the language that a pack translates them to.

A refusal says what went wrong and what to do, for a learner or a teacher with no command line.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from capl.analysis.level.diagnosis import LEAST_COMPLETENESS, NEARLY_COMPLETE
from capl.analysis.level.tally import ENOUGH_PHONES
from capl.analysis.level.wording import LEVEL_DESCRIPTIONS
from capl.analysis.words.reasons import changed_sounds
from capl.core.errors import CaplError, did_you_mean
from capl.core.options import DEFAULT_ACCENT
from capl.core.result import Level, Rate, SiteResult, WordResult
from capl.core.stored import StoredFailure
from capl.packs.pack import OTHER, STRESS, Pack
from capl.report.marks import accent_name, chances, change_symbols, shown, spell_stress, whole_level

ENGLISH = "en"
NEUTRAL_L1 = "none"

# Each code's sentences, the most exact first. The first whose details are all known is used.
SENTENCES: dict[str, tuple[str, ...]] = {
    "bad_input": ("This input cannot be used.",),
    "setup": ("capl is not fully set up on this computer. Tell the person who runs it.",),
    "plugin": ("A plugin failed. Tell the person who runs capl.",),
    "unexpected": ("Something went wrong inside capl. Try again, and if it fails again, tell the person who runs it.",),
    "file_missing": ("The audio file was not found, or cannot be opened. Check its name and where it is.",),
    "text_missing": ("This recording has no text. Give the text that was read.",),
    "audio_empty": ("The recording is empty. Record again.",),
    "audio_undecodable": (
        "“{file}” was handed in, which is not a recording. Hand in the audio file itself, such as M4A, MP3 or WAV.",
        "This file is not a recording that can be played. Use a file such as WAV, MP3 or M4A.",
    ),
    "audio_truncated": ("The file is damaged or was cut off. Save or send it again.",),
    "audio_too_long": (
        "The recording is longer than the limit of {minutes} minutes. Record the text in shorter parts.",
        "The recording is too long. Record the text in shorter parts.",
    ),
    "audio_too_short": ("The recording is too short. Record again, and stop only after the last word.",),
    "audio_low_rate": ("The sound quality is too low to tell sounds apart. Record again at a higher quality.",),
    "audio_silent": ("The recording is silent. Check the microphone and record again.",),
    "audio_clipped": ("The recording is too loud and distorted. Move back a little and record again.",),
    "audio_noisy": ("There is too much noise. Find a quieter place, or move closer to the microphone.",),
    "audio_echo": ("There is too much echo. Move closer to the microphone, or record in a smaller room.",),
    "audio_speed": ("The recording plays too fast or too slowly. Export it again, or record again.",),
    "audio_gated": (
        "Noise suppression has cut pieces out of the speech. Turn it off in the recording app, or move closer.",
    ),
    "second_voice": ("Someone else is speaking at the same time. Record again, away from other voices and the TV.",),
    "two_voices": ("Two people read the text, and either may be the learner. Hand in the learner's reading alone.",),
    "no_speech": ("No speech was heard. Check the microphone and record again.",),
    "other_language": ("This does not sound like English. Record again, and speak English.",),
    "text_empty": ("The text has no words. Enter an English text.",),
    "text_too_long": (
        "“{word}…” is too long to be a word. Check the spaces in the text.",
        "The text is too long. Use a shorter part of it.",
    ),
    "text_foreign_word": (
        "“{word}” is not written in English letters. Spell it in English letters, or take it out.",
        "A word is not written in English letters. Spell it in English letters, or take it out.",
    ),
    "text_longer_than_audio": ("The text is far longer than the recording. Give only the part that was read.",),
    "other_text": ("The recording does not sound like this text. Check that the two belong together.",),
    "stopped_early": ("The reading stops after the first few words. Read the text to its end.",),
    "unknown_l1": ("This first language is not available. Choose one from the list.",),
    "unknown_accent": ("This accent is not available. Choose one from the list.",),
    "unknown_role": (
        "The text has no lines for “{role}”. Begin each line with its speaker's label, such as “A:”, and name one.",
        "The text has no lines for this role. Begin each line with its speaker's label, such as “A:”, and name one.",
    ),
    "upload_too_large": ("The file is too large. Use a shorter recording, or a format such as MP3 or M4A.",),
    "forbidden": ("The server does not accept requests from this address. Tell the person who runs it.",),
    "busy": ("The server is busy. Try again in a moment.",),
}
_VAGUE = ("bad_input", "setup", "plugin", "unexpected")  # only the English message says what happened


def languages(pack: Pack) -> list[str]:
    return list(dict.fromkeys([ENGLISH, *pack.interface, *(code for e in pack.errors for code in e.translations)]))


@dataclass(frozen=True)
class Wording:
    pack: Pack
    language: str = ENGLISH
    accent: str = DEFAULT_ACCENT
    others: Sequence[Pack] = ()  # they name the errors of a mixed class, and lend a language that `pack` lacks

    def __post_init__(self) -> None:
        known = list(dict.fromkeys(code for pack in (self.pack, *self.others) for code in languages(pack)))
        if self.language not in known:
            raise CaplError(
                f"the pack {self.pack.l1!r} has no language {self.language!r}; {did_you_mean(self.language, known)}"
            )

    @cached_property
    def _translations(self) -> dict[str, str]:
        tables = [pack.interface.get(self.language, {}) for pack in (*self.others, self.pack)]
        return {english: text for table in tables for english, text in table.items()}

    def __call__(self, english: str, **values: object) -> str:
        """Plain replacement, not str.format: a pack's text must not be able to reach into objects."""
        text = self._translations.get(english, english)
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def title(self, error_type: str) -> str:
        return self(self.pack_of(error_type).wording(error_type, self.language)["title"])

    def advice(self, error_type: str) -> str:
        return self(self.pack_of(error_type).wording(error_type, self.language)["advice"])

    def pack_of(self, error_type: str) -> Pack:
        return next((pack for pack in (self.pack, *self.others) if error_type in pack.types), self.pack)

    def reference(self) -> str:
        return self("Reference accent: {accent}", accent=self(accent_name(self.accent)))

    def neutral(self, l1: str, language: str | None = None) -> str | None:
        """For a learner who was assessed with no first language's pack. `language` is theirs, where it is known."""
        if l1 != NEUTRAL_L1:
            return None
        if language and language.casefold() != NEUTRAL_L1:
            return self(
                "There is no pack for {language}, so the errors are those of learners of many languages.",
                language=language,
            )
        return self("No first language was assumed, so the errors are those of learners of many languages.")

    def measure(self, name: str) -> str:
        titles = {
            "level": self("Level"),
            "score": self("Overall score"),
            "pronunciation": self("Pronunciation"),
            "completeness": self("Text read"),
            "fluency": self("Fluency"),
            "prosody": self("Intonation"),
        }
        return titles[name]

    def mark(self, name: str) -> str:
        """What a word's mark means."""
        meanings = {
            "serious": self("serious error"),
            "wrong": self("has an error"),
            "slight": self("slight error"),
            "doubtful": self("possible error"),
            "unsure": self("may be another word"),
            "unheard": self("not in the recording"),
            "missable": self("listeners may miss it"),
            "replaced": self("another word was said"),
            "skipped": self("skipped"),
            "unspoken": self("need not be read"),
        }
        return meanings[name]

    def level(self, score: float) -> str:
        """The nearest whole level, in plain words."""
        return self(LEVEL_DESCRIPTIONS[whole_level(score) - 1])

    def certainty(self, level: Level) -> str:
        share = f"{min(sum(chances(level.posterior)[level.low - 1 : level.high]), 99)}%"
        if level.low == level.high:
            return self("Level {low}, with a probability of {share}.", low=level.low, share=share)
        return self(
            "Between levels {low} and {high}, with a probability of {share}.",
            low=level.low,
            high=level.high,
            share=share,
        )

    def cautions(self, level: Level) -> list[str]:
        short = self("More reading is needed for a sure level: read for about a minute.")
        return [short] * (level.needs_more_reading and not level.partial)

    def verdict(self, name: str) -> str:
        tested = {"better": self("better"), "worse": self("worse"), "unclear": self("no clear change")}
        return tested.get(name, self("not tested"))

    def incomplete(self, completeness: float | None, has_level: bool = False) -> str | None:
        if completeness is None or completeness >= NEARLY_COMPLETE:
            return None
        share = shown(completeness, "completeness")
        if completeness < LEAST_COMPLETENESS and not has_level:
            return self("Only {share} of the text was read, which is too little for a level. Read it all.", share=share)
        return self("Only {share} of the text was read. The level is about that part alone.", share=share)

    def nothing_to_practise(self, rates: Mapping[str, Rate], words: Iterable[WordResult]) -> str:
        if any(rate.errors for rate in rates.values()):
            if rates[OTHER].sites < ENOUGH_PHONES:
                return self("This is too little to tell a habit from a slip. See the marked words, and read some more.")
            return self("No error came often enough to stand out. See the marked words.")
        if any(word.errors or word.status in ("skipped", "replaced") for word in words):
            return self("See the marked words, and read the text again.")
        return self("No errors were found in this reading.")

    def change(self, error: SiteResult, word: WordResult) -> str:
        """What an error did to the word, and the word that it became if nothing else went wrong."""
        change = self.bare_change(error, word)
        if error.makes_word and error.identified and len(changed_sounds(word)) < 2:
            sure, possible = self(": it sounds like “{word}”"), self(": it may sound like “{word}”")
            change += (sure if error.sure else possible).replace("{word}", error.makes_word)
        return change if error.sure or error.type == STRESS else self("perhaps {change}", change=change)

    def bare_change(self, error: SiteResult, word: WordResult) -> str:
        if error.type == STRESS:
            right, said = spell_stress(word, error.phone), spell_stress(word, error.stressed)
            if not error.sure:
                return self("say {right}; perhaps it was {said}", right=right, said=said)
            return self("say {right}, not {said}", right=right, said=said)
        expected, heard = change_symbols(error, word, self.accent)
        if not expected:
            return self("/{heard}/ added", heard=heard)
        if not error.identified:
            return self("/{expected}/ was not clear", expected=expected)
        if not heard:
            return self("/{expected}/ dropped", expected=expected)
        return self("/{expected}/ said as /{heard}/", expected=expected, heard=heard)


def refusal_text(say: Wording, code: str | None, details: Mapping[str, object] | None, message: str) -> str:
    """`code`, `details` and `message` are a CaplError's. A failure that was stored without a code keeps its message."""
    if code not in SENTENCES:
        return message
    values = {name: f"{value:g}" if isinstance(value, float) else value for name, value in (details or {}).items()}
    sentence = next(own for own in SENTENCES[code] if "{" not in own or any(f"{{{name}}}" in own for name in values))
    text = say(sentence, **values)
    return f"{text} ({message})" if code in _VAGUE and message else text


def failure_reasons(failures: Iterable[StoredFailure], say: Wording) -> list[str]:
    """Each different reason once."""
    return list(dict.fromkeys(refusal_text(say, own.code, own.details, own.reason) for own in failures))
