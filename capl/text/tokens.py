"""Splits a text into its written words, keeping the user's spelling, and places each among its neighbours."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from capl.core.errors import CaplError
from capl_lexicon import READINGS

MAX_CHARACTERS = 200_000
MAX_WORD_CHARACTERS = 80
MAX_ADDRESS_CHARACTERS = 300
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_ENDINGS = "|".join(READINGS["domains"])
_HOST = r"(?:[A-Za-z0-9-]{1,63}\.){1,6}"
_PATH = r"""[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/]"""  # it stops at spaces, quotes and brackets, and ends in no punctuation
ADDRESS = (
    rf"(?:(?i:(?:https?|ftp)://|www\.){_PATH}"
    rf"|[A-Za-z0-9][A-Za-z0-9._+-]{{0,63}}@{_HOST}[A-Za-z]{{2,}}"
    rf"|{_HOST}(?:{_ENDINGS})(?![A-Za-z0-9])(?:/{_PATH})?)"
)

_APOSTROPHES = "'’‘ʼ´`′＇"
_HYPHENS = "-‐‑－"
_INVISIBLE = r"\p{Cf}\ufe0f"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}\p{{Sc}}%％°℃℉㎀-㏟\u00ad\u200c\u200d\u2060\ufeff--[{_APOSTROPHES}]]"
_UNIT = "|".join(regex.escape(unit) for unit in READINGS["units"] if unit not in ("in", "A"))
_LINE_BREAK = r"[ \t]*\r?\n[ \t]*"
_JOINT = rf"""(?: [{regex.escape(_HYPHENS)}\u00ad]{_LINE_BREAK}(?=\p{{L}})
                | [{regex.escape(_HYPHENS)}{_APOSTROPHES}]
                | (?<=\d)[.．:：/](?=\d) | (?<=\d)[,，](?=\d{{3}}(?!\d))
                | /(?<=(?<!\p{{L}})(?:{_UNIT}|µ[gmls])[²³]?/)(?=(?:{_UNIT})(?!\p{{L}}))   # km/h
                | \^(?<=\w\^)-?(?=\d) | ⁻(?=[{SUPERSCRIPTS}]) )"""
_ABBREVIATIONS = "|".join(regex.escape(name) for name in READINGS["abbreviations"])
_WORD = regex.compile(
    rf"""(?<!{_LETTER})(?:
            (?P<address>(?-x:{ADDRESS}))
          | (?:\p{{Latin}}|(?i:ph))(?:[.．]\p{{Latin}}(?!{_LETTER}))+[.．]?(?:[{_APOSTROPHES}]s\b)?   # U.S., Ph.D.
          | (?i:{_ABBREVIATIONS})[.．]
         )
       | (?:(?<![^\s(])[-−](?=[\d\p{{Sc}}])|(?<![^\s(])\.(?=\d))? {_LETTER}+ (?:{_JOINT}{_LETTER}+)*
         (?:(?<=\d[ap])\.m\b\.?)?
       | [&＆+＋=＝@＠\#＃×÷±≤≥≦≧≈≠√∞§‰№] | (?<=\s)[<>−](?<=\w[ ].)(?=[ ]) | (?<=\w[ ]?)[<>](?=\.?\d)""",
    regex.VERBOSE | regex.V1,
)
# A word with a footnote mark after it or a circled number before it; but "m²" and "10³" are powers.
_MARKED = regex.compile(rf"(?s)(?|(.*[^{SUPERSCRIPTS}①-⑳⁻])([{SUPERSCRIPTS}①-⑳⁻]+)|([①-⑳])(.+))")
_POWER = regex.compile(rf"(?:\d{{1,2}}|[\d.]*(?:\p{{L}}|mc|(?:(?:{_UNIT})/)?(?:{_UNIT})))⁻?[{SUPERSCRIPTS}]+")
_OTHER_SCRIPT = regex.compile(
    rf"[^\x00-\x7fΑ-ω{regex.escape(''.join([*READINGS['symbols'], *READINGS['currencies']]))}]|[Α-ω]{{3}}"
)
_SHORT_LINE = 40  # characters
_BLANK_LINE = regex.compile(r"\n\s*\n|\u2029")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…]")
_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d"}
    | {"Đ": "D", "ð": "th", "þ": "th", "Þ": "Th", "ı": "i", "−": "-", "≠": "!=", "№": "#"}
    | dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys(_HYPHENS, "-")
)
_AFTER_DECOMPOSITION = str.maketrans({"⁄": "/", "∕": "/", "−": "-"})


@dataclass(frozen=True)
class Token:
    text: str
    offset: int  # where it starts in the text
    sentence: int
    paragraph: int = 0


def plain_spelling(word: str) -> str:
    """The word without accents, ligatures, full-width forms, curly apostrophes or invisible marks."""
    if word.isascii() and word.isalnum():
        return word
    word = regex.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", "-", word)
    word = regex.sub(r"\u00ad\s*", "", word).translate(_WITHOUT_DECOMPOSITION)
    word = regex.sub(rf"[\p{{Mn}}{_INVISIBLE}\s]", "", unicodedata.normalize("NFKD", word))
    return word.translate(_AFTER_DECOMPOSITION)


def in_english_letters(word: str) -> bool:
    """A lone Greek letter is a symbol, as in "α-helix", but a Greek word is not."""
    return word.isascii() or not _OTHER_SCRIPT.search(plain_spelling(word))


def split_words(text: str) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        message = f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
        raise CaplError(message, "text_too_long", limit=MAX_CHARACTERS)
    tokens: list[Token] = []
    sentence = paragraph = end = 0
    has_blank_lines = bool(_BLANK_LINE.search(text.strip()))
    for word, start in _written_words(text):
        gap = text[end:start]
        if tokens:
            # Where blank lines part the paragraphs, a single line break is only the end of a full line.
            new_paragraph = bool(_BLANK_LINE.search(gap)) or (not has_blank_lines and _ends_line(text, end, start))
            paragraph += new_paragraph
            sentence += new_paragraph or bool(_SENTENCE_END.search(gap))
        tokens.append(Token(word, start, sentence, paragraph))
        end = start + len(word)
    if not tokens:
        raise CaplError("the text has no words", "text_empty")
    return tokens


def _written_words(text: str) -> Iterator[tuple[str, int]]:
    """Each word and its offset. A footnote mark is a word of its own."""
    for match in _WORD.finditer(text):
        word = match.group()
        limit = MAX_ADDRESS_CHARACTERS if match["address"] else MAX_WORD_CHARACTERS
        # A script without spaces has long runs of letters, which are refused or passed over as foreign.
        if len(word) > limit and in_english_letters(word):
            message = f"the word {word[:20]!r}... is longer than the limit of {limit} characters"
            raise CaplError(message, "text_too_long", limit=limit, word=word[:20])
        marked = _MARKED.fullmatch(word)
        if marked and not _POWER.fullmatch(word):
            yield from ((marked[part], match.start() + marked.start(part)) for part in (1, 2))
        elif plain_spelling(word).strip("-'") or word == "−":
            yield word, match.start()


def _ends_line(text: str, end: int, start: int) -> bool:
    """Whether the writer meant a line break between two words, as after a heading or a line of dialogue."""
    gap = text[end:start]
    if "\n" not in gap or text[start].islower():
        return False
    is_short = end < _SHORT_LINE or "\n" in text[end - _SHORT_LINE : end]
    return is_short or not in_english_letters(text[end - 1]) or bool(_SENTENCE_END.search(gap))


@dataclass(frozen=True)
class Place:
    token: Token
    spellings: Sequence[str]  # of every word, in plain characters
    gaps: Sequence[str]  # what stands before each word, and after the last
    index: int

    def word(self, step: int = 0) -> str:
        """The spelling of this word or of one nearby, or "" beyond the text."""
        at = self.index + step
        return self.spellings[at] if 0 <= at < len(self.spellings) else ""

    def gap(self, step: int) -> str:
        """What stands between this word and the one before (-1) or after (1), and so on outward."""
        return self.gaps[self.index + step + (step < 0)]

    def joined(self, step: int) -> str:
        """The word nearby if only spaces lie between the two, or else ""."""
        at = self.index + step
        between = self.gaps[min(at, self.index) + 1 : max(at, self.index) + 1]
        return self.spellings[at] if 0 <= at < len(self.spellings) and not "".join(between).strip() else ""

    @property
    def among_capitals(self) -> bool:
        """Whether the text around is all in capitals, so that capitals mean nothing."""
        around = [word for word in map(self.word, (-2, -1, 1, 2)) if word.isalpha()]
        return all(map(str.isupper, around)) and any(len(word) > 1 for word in around)


def places_of(text: str, tokens: Sequence[Token]) -> list[Place]:
    spellings = [_spelling(token.text) for token in tokens]
    ends = [0, *(token.offset + len(token.text) for token in tokens)]
    starts = [*(token.offset for token in tokens), len(text)]
    gaps = [text[end:start] for end, start in zip(ends, starts, strict=True)]
    return [Place(token, spellings, gaps, index) for index, token in enumerate(tokens)]


def _spelling(word: str) -> str:
    """A plain spelling loses superscripts, so a power is written with a caret first."""
    return plain_spelling(re.sub(rf"(?<=[^{SUPERSCRIPTS}⁻])(?=⁻?[{SUPERSCRIPTS}])", "^", word))
