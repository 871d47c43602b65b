"""A dialogue's turns, so that the page can speak the lines that are not the learner's."""

from dataclasses import dataclass
from itertools import groupby

from capl.alignment.roles import in_role, line_labels, roles_of
from capl.report.running import running_text
from capl.text.dictionary import Dictionary
from capl.text.words import read_words


@dataclass(frozen=True)
class Turn:
    label: str
    text: str  # without its label and stage directions
    roles: tuple[str, ...]  # those who say it


@dataclass(frozen=True)
class Dialogue:
    roles: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()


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
        pieces = list(group)
        line = "".join(piece.before + piece.word.text + piece.after + piece.gap for piece in pieces)
        turns.append(
            Turn(label, " ".join(line.split()), tuple(role for role in roles if speaks[role][pieces[0].index]))
        )
    return Dialogue(tuple(roles), tuple(turns))
