"""The ways to read one written word aloud, from its spelling alone."""

import re
import unicodedata

from capl.text.dates import read_date
from capl.text.dictionary import Dictionary
from capl.text.figures import CURRENCIES, currency_name, raised_to, read_figure, read_unit
from capl.text.numbers import Phrases, cardinal, in_turn, in_words, one_by_one, ordinal, roman_value, spelled_out
from capl.text.tokens import ADDRESS
from capl.text.word_classes import word_class
from capl_lexicon import READINGS

_NUMBER = r"\.?\d(?:[\d,]*\d)?(?:[.:/]\d+)?"
_PIECE = re.compile(
    rf"[{CURRENCIES}]?{_NUMBER}(?:(?:st|nd|rd|th|'s)(?![a-z]))?|\^-?\d{{1,3}}|[A-Za-z][A-Za-z'.]*|[^.,:'^]"
)
_CAMEL_PART = re.compile(r"[A-Z]?[a-z']+|[A-Z]+(?![a-z])")
_LONGEST_INITIALISM = 6
_SHORTEST_PART = 3  # letters of a word inside a name such as "bookstore"


def read_spelling(written: str, dictionary: Dictionary, capitals_matter: bool = True) -> Phrases:
    """`written` is in plain characters. In a text that is all in capitals, they do not matter."""
    key = written.lower()
    if key in READINGS["symbols"]:
        return list(READINGS["symbols"][key])
    if key in READINGS["currencies"]:
        return [currency_name(key)]
    if not written.isalnum() and re.fullmatch(ADDRESS, written):
        return _read_address(written, dictionary)
    if re.fullmatch(r"[a-z][a-z'.]*", key):
        return _read_letters(written, dictionary, capitals_matter)
    if re.fullmatch("[α-ω]", key):
        return [unicodedata.name(key).split()[-1].lower().replace("lamda", "lambda")]
    if key.startswith("-"):
        return in_turn(["minus|negative"], read_spelling(written[1:], dictionary))
    if re.fullmatch(r"\^-?\d{1,3}", key):
        return raised_to(key[1:])
    listed = [key] if key in dictionary else []
    return listed + (_read_number(written, dictionary) or _read_parts(written, dictionary, capitals_matter))


def _read_number(written: str, dictionary: Dictionary) -> Phrases:
    figure, date = read_figure(written.lower()), read_date(written, dictionary.accent.british_figures)
    if re.fullmatch(r"\d{2,4}-\d{4}", written):  # a phone number, or a range such as "1990-1995"
        span = _read_parts(written, dictionary, True)
        return figure + span if len(written) == len("555-0147") and written[-2:] != "00" else span + figure
    if re.fullmatch(r"\d+/\d+", written):
        top, bottom = written.split("/")
        is_fraction = int(top) < int(bottom) <= 10 and "0" not in (top[0], bottom[0])
        return figure + date if is_fraction else date + figure
    if quantity := re.fullmatch(rf"({_NUMBER})(\D.*)", written):
        number, unit = read_figure(quantity[1]), read_unit(quantity[2], singular=quantity[1] == "1")
        if number and unit:
            letters = [spelled_out(quantity[2])] if quantity[2].isascii() and quantity[2].isalpha() else []
            figure += in_turn(number, unit + letters)
    if money := re.fullmatch(r"([A-Z]{1,3})(\$[\d.,]+)", written):  # "US$5"
        sums = read_figure(money[2])
        figure = [re.sub("(?= dollar)", f" {spelled_out(money[1])}", phrase) for phrase in sums] + sums
    is_compound_unit = not written[:1].isdigit() and re.search(r"[/^°μΩ]", written)
    return date + figure + (read_unit(written) if is_compound_unit else [])


def _read_parts(written: str, dictionary: Dictionary, capitals_matter: bool) -> Phrases:
    """A compound such as "MP3", "5-year-old" or "10-20km"."""
    hyphenated = bool(re.search(r"(?<!\^)-", written))
    pieces = re.split(r"(?<!\^)-", written) if hyphenated else _PIECE.findall(written)
    if pieces == [written]:
        pieces = re.findall(r"\d+|[A-Za-z]+", written)
    parts = []
    for previous, piece, following in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        after_number = previous[-1:].isdigit()
        phrases = read_spelling(piece, dictionary, capitals_matter) if piece else []
        if hyphenated and re.search(r"\d", previous) and re.match(rf"[{CURRENCIES}]?\d", piece):
            parts.append(["to|through|minus", ""])
            if previous[0] in CURRENCIES:  # "$5-10" is "five to ten dollars"
                parts[-2] = read_spelling(previous[1:], dictionary) + parts[-2]
                phrases = read_spelling(previous[0] + piece.lstrip(CURRENCIES), dictionary) + phrases
        elif after_number and piece == "s" and not hyphenated:  # "MP3s"
            parts[-1] = [f"{phrase}'s" for phrase in parts[-1]]
            continue
        elif after_number:
            phrases = after_a_number(piece, phrases, singular=hyphenated or previous == "1")
        elif not hyphenated and re.fullmatch("[A-Z]{1,2}", piece):  # "CO2" is no company
            phrases = [spelled_out(piece), *phrases[:1]]
        if piece.lower() == "v" and following[:1].isdigit():
            phrases.append("version")
        parts.append(phrases or [""])
    return in_turn(*parts)


def after_a_number(written: str, phrases: Phrases, singular: bool) -> Phrases:
    """Adds what a word such as "m" or "am" may mean after a number."""
    if written.lower() in ("am", "pm"):
        return [spelled_out(written), *phrases]
    units = read_unit(written, singular)
    is_word = written in ("in", "A", "x")
    letters = [spelled_out(written)] if units and not is_word and written.isascii() and written.isalpha() else []
    return phrases + units if is_word else units + phrases + letters


def _read_letters(written: str, dictionary: Dictionary, capitals_matter: bool) -> Phrases:
    word = written.lower().rstrip(".")
    if plural := re.fullmatch(r"([A-Z]{2,}|(?:[A-Z]\.){2,}|Ph\.?D\.?|[B-HJ-LN-TV-Z])'?s", written):
        stems = _read_letters(plural[1], dictionary, capitals_matter)
        listed = [word] if word in dictionary and stems[0] == plural[1].lower() else []
        return listed + [stem + "'s" for stem in stems[:2]]
    stem, possessive = (word[:-2], "'s") if word.endswith("'s") else (word, "")
    letters = spelled_out(stem) + possessive
    abbreviated = list(READINGS["abbreviations"].get(word, ()))
    if "." in word:
        return [*abbreviated, letters]
    if len(stem) == 1 and stem not in "ai":
        return [letters]
    numeral = _read_numeral(written) if word not in dictionary or re.fullmatch("[ivx]+", word) else []
    if written[: len(stem)].isupper() and 1 < len(stem) <= _LONGEST_INITIALISM:
        said = _read_capitals(stem, word, letters, dictionary, capitals_matter)
        abbreviated = abbreviated if word not in dictionary or not capitals_matter or written[-1] == "." else []
        return numeral + said if re.fullmatch("[IVX]+", written) else abbreviated + said + numeral
    if word in dictionary:
        return [*abbreviated, word, *numeral]
    if abbreviated or numeral or not re.search("[aeiouy]", stem):
        return [*abbreviated, *numeral, letters]
    humps = _CAMEL_PART.findall(written)
    longest = max(humps, key=len)
    if len(humps) > 1 and (longest.lower() in dictionary or longest.isupper()):  # "PyTorch"
        by_humps = in_turn(*(_read_letters(hump, dictionary, True) for hump in humps))
        return [*by_humps, word, letters] if len(stem) <= 4 else [*by_humps, word]
    return [word]


def _read_capitals(stem: str, word: str, letters: str, dictionary: Dictionary, capitals_matter: bool) -> Phrases:
    """A word in capitals may be said as a word or letter by letter, as "WHO" may."""
    if word not in dictionary and stem not in dictionary:
        if not re.search("[aeiouy]", stem):
            return [letters]
        return [word, letters] if len(stem) > 3 and _is_sayable(stem) else [letters, word]
    if word_class(stem) and not capitals_matter and word != "us":
        return [word]
    is_listed_as_letters = len(dictionary.pronounce(stem)[0].syllable_starts) >= len(stem)
    is_initialism = capitals_matter and (len(stem) == 2 or (len(stem) == 3 and not word_class(stem)))
    if is_initialism and not is_listed_as_letters:
        return [letters, word]
    return [word, letters] if capitals_matter or len(stem) <= 3 else [word]


def _is_sayable(letters: str) -> bool:
    return not re.search("[^aeiouy]{3}|[aeiou]{3}", letters)


def _read_numeral(written: str) -> Phrases:
    number = roman_value(written)
    if not number or len(written) == 1:
        return []
    return [in_words(number), f"the {ordinal(number)}", ordinal(number)]


def _read_address(written: str, known: Dictionary) -> Phrases:
    """Readers often leave out "https://" and "www."."""
    scheme, _, rest = written.lower().rpartition("://")
    schemes = ["", f"{spelled_out(scheme)} colon slash slash", f"{spelled_out(scheme)} colon double slash"]
    webs = ["w. w. w. dot", ""] if rest.startswith("www.") else [""]
    pieces = re.findall(r"[a-z]+|\d+|.", rest.removeprefix("www.").rstrip("/"))
    return in_turn(schemes if scheme else [""], webs, *(_address_piece(piece, known) for piece in pieces))


def _address_piece(piece: str, known: Dictionary) -> Phrases:
    if piece.isdigit():
        return [cardinal(piece)[0], one_by_one(piece)[0]]
    if not piece.isalpha():
        return [READINGS["address-marks"].get(piece, "")]
    letters = spelled_out(piece)
    if len(piece) == 1 or not re.search("[aeiouy]", piece):
        return [letters]
    if len(piece) <= 3:
        return [piece, letters] if piece in known else [letters, piece]
    if piece not in known:
        for cut in range(len(piece) - _SHORTEST_PART, 0, -1):
            head, tail = piece[:cut], piece[cut:]
            if (head in known or cut == 1) and tail in known:
                return [f"{head if cut > 1 else spelled_out(head)} {tail}", piece]
    return [piece]
