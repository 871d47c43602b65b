"""The sentences that the terminal and the pages share, in the language that a pack translates them to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from capl.analysis.level.diagnosis import LEAST_COMPLETENESS, NEARLY_COMPLETE
from capl.analysis.level.tally import ENOUGH_PHONES
from capl.analysis.level.wording import LEVEL_DESCRIPTIONS
from capl.analysis.words.reasons import changed_sounds
from capl.core.errors import CaplError, did_you_mean
from capl.core.options import DEFAULT_ACCENT
from capl.core.result import SiteResult, WordResult
from capl.core.summary import Level, Rate
from capl.packs.pack import OTHER, STRESS, Pack
from capl.report.marks import spell_stress
from capl.report.notation import accent_name, chances, change_symbols, shown, whole_level

ENGLISH = "en"
NEUTRAL_L1 = "none"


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
