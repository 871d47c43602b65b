"""Makes a manuscript's pronunciation sheet from its text alone: the words to rehearse, and why."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from capl.analysis.words.model import WordModel
from capl.analysis.words.reasons import script_reasons
from capl.core.errors import CaplError
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1
from capl.core.result import Reason, Syllable
from capl.models.folder import DEFAULT_FOLDER, SCRIPT
from capl.packs.extensions import extract_features, text_utterance
from capl.packs.hooks import Plugins
from capl.packs.pack import Pack
from capl.packs.sites import Form, SiteFinder, usual_forms
from capl.text.dictionary import Dictionary
from capl.text.notation import ipa, syllables
from capl.text.words import Word, read_words

SCHEMA = 2


@dataclass(frozen=True, kw_only=True)
class ScriptWord:
    """One written word."""

    text: str
    status: Literal["checked", "unchecked", "unspoken"]  # in another script; a label, list marker or note
    text_start: int
    text_end: int
    paragraph: int
    intelligibility: float | None = None
    risky: bool = False
    reasons: tuple[Reason, ...] = ()
    phones: str | None = None  # ARPAbet with stress, where it is one spoken word
    heard_as: str | None = None  # the everyday word that this first language's errors turn it into
    ipa: str | None = None
    syllables: tuple[Syllable, ...] = ()
    stressed: int | None = None  # an index into the syllables; null where no spoken word has several
    guessed: bool = False


@dataclass(frozen=True)
class SheetEntry:
    """A word to rehearse, however often it stands in the text."""

    word: ScriptWord  # where it is likeliest to be missed
    places: tuple[int, ...]  # indices into the manuscript's words


@dataclass(frozen=True, kw_only=True)
class ScriptCheck:
    schema: int = SCHEMA
    text: str
    l1: str
    accent: str = DEFAULT_ACCENT
    words: tuple[ScriptWord, ...]
    sheet: tuple[SheetEntry, ...]  # traps first
    sites: dict[str, int]


def count_sites(forms: Iterable[Sequence[Form]], pack: Pack) -> dict[str, int]:
    counts = dict.fromkeys((error.type for error in pack.errors), 0)
    for site in (site for word in forms for form in word for site in form.sites):
        counts[site.type] += 1
    return counts


def _placed(word: Word) -> ScriptWord:
    return ScriptWord(
        text=word.text,
        status="unchecked" if word.foreign else "unspoken" if word.optional else "checked",
        text_start=word.offset,
        text_end=word.offset + len(word.text),
        paragraph=word.paragraph,
    )


def _stressed_syllable(word: Word) -> int | None:
    """Letters that are spelled out lean on the last, as in "G-P-U". Of several words, the first long one decides."""
    if len(word.usual) > 1 and all("." in spoken.spelling for spoken in word.usual):
        return sum(len(spoken.syllable_starts) for spoken in word.usual[:-1])
    syllable = 0
    for spoken in word.usual:
        if len(spoken.levels) > 1 and spoken.stressed is not None:
            return syllable + spoken.stressed
        syllable += len(spoken.syllable_starts)
    return None


def _checked(word: Word, rate: float, reasons: tuple[Reason, ...]) -> ScriptWord:
    return replace(
        _placed(word),
        intelligibility=rate,
        risky=bool(reasons),
        reasons=reasons,
        heard_as=next((reason.heard_as for reason in reasons if reason.heard_as), None),
        phones=" ".join(word.usual[0].symbols) if len(word.usual) == 1 else None,
        ipa=ipa(word.usual),
        syllables=syllables(word.text, word.usual),
        stressed=_stressed_syllable(word),
        guessed=word.guessed,
    )


def _sheet(words: Sequence[ScriptWord]) -> tuple[SheetEntry, ...]:
    places = defaultdict(list)
    for index, word in enumerate(words):
        if word.risky:
            places[word.text.casefold(), word.ipa].append(index)

    def urgency(word: ScriptWord) -> tuple[bool, bool, float]:
        return not word.heard_as, word.guessed, word.intelligibility or 0

    entries = [SheetEntry(min((words[index] for index in own), key=urgency), tuple(own)) for own in places.values()]
    return tuple(sorted(entries, key=lambda entry: urgency(entry.word)))


class ScriptChecker:
    def __init__(self, plugins: Plugins, dictionary: Dictionary, words_model: Path | None = None) -> None:
        self._plugins, self._dictionary = plugins, dictionary
        self._model = WordModel.load(words_model or DEFAULT_FOLDER / SCRIPT)
        self._extractors = plugins.extractors_named(self._model.columns.extractors)
        if any(extractor.needs_audio for extractor in self._extractors):
            raise CaplError(f"{words_model} needs audio; train one with 'capl train words --features text,lexicon'")

    def check(self, text: str, l1: str) -> ScriptCheck:
        accent = self._dictionary.accent
        pack = self._plugins.pack(l1, accent.code)
        written = read_words(text, self._dictionary, keep_foreign=True)
        if all(word.foreign for word in written):
            message = f"the manuscript has no English: {written[0].text[:20]!r} is not written in the English alphabet"
            raise CaplError(message, "text_foreign_word", word=written[0].text[:20])
        words = [_placed(word) for word in written]
        checked = [index for index, word in enumerate(words) if word.status == "checked"]
        spoken = [written[index] for index in checked]

        forms = usual_forms(spoken, SiteFinder(pack.errors, accent))
        utterance = text_utterance(spoken, forms)
        features = extract_features(utterance, self._extractors, self._model.columns.names)
        rates = [round(float(rate), 3) for rate in self._model.predict(features)]
        for index, rate, reasons in zip(checked, rates, script_reasons(utterance, rates), strict=True):
            words[index] = _checked(written[index], rate, reasons)
        sites = count_sites(forms, pack)
        return ScriptCheck(
            text=text, l1=pack.l1, accent=accent.code, words=tuple(words), sheet=_sheet(words), sites=sites
        )


def check_script(
    text: str, l1: str = DEFAULT_L1, plugins: Iterable[str | Path] = (), accent: str = DEFAULT_ACCENT
) -> ScriptCheck:
    loaded = Plugins(plugins)
    dictionary = Dictionary(names=loaded.pack(l1).names, accent=loaded.accent(accent))
    return ScriptChecker(loaded, dictionary).check(text, l1)
