"""A pack's spelling rules for its language's romanised names. docs/text.md describes their form."""

import re
from dataclasses import replace

from capl.text.pronunciation import Pronunciation
from capl.text.user_files import Table, Texts


class NameRules(Table):
    pattern: str  # a regular expression for a whole name, in lower case
    sounds: dict[str, str]  # a regular expression for some letters, and their phones; the first wins
    exceptions: Texts = ()  # English names that happen to fit the pattern

    def model_post_init(self, _: object) -> None:
        for expression in (self.pattern, *self.sounds):
            try:
                re.compile(expression)
            except re.error as error:
                raise ValueError(f"{expression!r} is not a regular expression: {error}") from error
        for letters, phones in self.sounds.items():
            if phones.strip():
                Pronunciation.parse_choices(letters, phones)
        self.exceptions = tuple(map(str.lower, self.exceptions))

    def pronounce(self, word: str) -> Pronunciation | None:
        """The name with no syllable stressed, or None where the rules do not spell this word."""
        if word in self.exceptions or not re.fullmatch(self.pattern, word):
            return None
        choices, at = [], 0
        while at < len(word):
            for letters, phones in self.sounds.items():
                match = re.compile(letters).match(word, at)
                if match and match.end() > at:
                    choices += phones.split()
                    at = match.end()
                    break
            else:
                return None
        if not choices:
            return None
        name = Pronunciation.parse_choices(word, " ".join(choices))
        return replace(name, stress=tuple(stress and 0 for stress in name.stress))


def with_english_stress(name: Pronunciation) -> Pronunciation:
    """English speakers stress a foreign name on its last syllable but one."""
    stressed = name.vowels[-2:][:1]
    return replace(name, stress=tuple(1 if index in stressed else own for index, own in enumerate(name.stress)))
