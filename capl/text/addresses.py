"""Web and mail addresses."""

import re
from collections.abc import Container

from capl.text.numbers import Phrases, cardinal, in_turn, one_by_one, spelled_out
from capl_lexicon import READINGS

_MARKS: dict[str, str] = READINGS["address-marks"]
_ENDINGS = "|".join(READINGS["domains"])
_HOST = r"(?:[A-Za-z0-9-]{1,63}\.){1,6}"
_PATH = r"""[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/]"""  # it stops at spaces, quotes and brackets, and ends in no punctuation
ADDRESS = (
    rf"(?:(?i:(?:https?|ftp)://|www\.){_PATH}"
    rf"|[A-Za-z0-9][A-Za-z0-9._+-]{{0,63}}@{_HOST}[A-Za-z]{{2,}}"
    rf"|{_HOST}(?:{_ENDINGS})(?![A-Za-z0-9])(?:/{_PATH})?)"
)
_SHORTEST_PART = 3  # letters of a word inside a name such as "bookstore"


def read_address(written: str, known: Container[str]) -> Phrases:
    """Empty where it is no address. Readers often leave out "https://" and "www."."""
    if not re.fullmatch(ADDRESS, written):
        return []
    scheme, _, rest = written.lower().rpartition("://")
    schemes = ["", f"{spelled_out(scheme)} colon slash slash", f"{spelled_out(scheme)} colon double slash"]
    webs = ["w. w. w. dot", ""] if rest.startswith("www.") else [""]
    pieces = re.findall(r"[a-z]+|\d+|.", rest.removeprefix("www.").rstrip("/"))
    return in_turn(schemes if scheme else [""], webs, *(_piece(piece, known) for piece in pieces))


def _piece(piece: str, known: Container[str]) -> Phrases:
    if piece.isdigit():
        return [cardinal(piece)[0], one_by_one(piece)[0]]
    if not piece.isalpha():
        return [_MARKS.get(piece, "")]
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
