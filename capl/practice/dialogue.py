"""A text as the page shows it during a reading: its words, and a dialogue's turns for the page to speak."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from capl.alignment.roles import in_role, line_labels, roles_of
from capl.report.marks import Piece, running_text
from capl.text.dictionary import Dictionary
from capl.text.words import read_words

Shown = tuple[int, str, str, str]  # a word's index, what stands before it, the word, and what follows


@dataclass(frozen=True)
class Turn:
    label: str
    text: str  # without its label and stage directions
    roles: tuple[str, ...]  # those who say it
    words: tuple[Shown, ...]


@dataclass(frozen=True)
class Dialogue:
    roles: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()


def shown_words(pieces: Iterable[Piece]) -> tuple[Shown, ...]:
    return tuple((piece.index, piece.before, piece.word.text, piece.after + piece.gap) for piece in pieces)


def dialogue_of(text: str, dictionary: Dictionary) -> Dialogue:
    """Empty for a text with fewer than two speakers."""
    words = read_words(text, dictionary, keep_foreign=True)
    roles = roles_of(text, words)
    if len(roles) < 2:
        return Dialogue()
    labels, speaks = line_labels(text, words), {role: in_role(text, words, role) for role in roles}
    spoken = [piece for piece in running_text(text, words) if labels[piece.index] and not words[piece.index].optional]
    turns = []
    for label, group in groupby(spoken, lambda piece: labels[piece.index] or ""):
        shown = shown_words(group)
        line = " ".join("".join("".join(own[1:]) for own in shown).split())
        turns.append(Turn(label, line, tuple(role for role in roles if speaks[role][shown[0][0]]), shown))
    return Dialogue(tuple(roles), tuple(turns))
