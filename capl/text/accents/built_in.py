"""The accents that capl ships. Their data is in `capl_lexicon`, and a dictionary is read when it is first needed."""

import tomllib
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from capl.text.accents.accent import Accent
from capl.text.accents.british import BritishRules, BritishWords
from capl.text.accents.entries import Entries, read_entries
from capl.text.cmudict import cmudict
from capl_lexicon import read_data


class _UsWords(Mapping[str, list[str]]):
    """CMUdict, with the weak forms in place of its function words, and the extra entries after its own."""

    def __init__(self) -> None:
        self.weak: Entries = read_entries(read_data("weak.dict"))
        self._extra: Entries = read_entries(read_data("extra.dict"))

    def __getitem__(self, word: str) -> list[str]:
        if entries := [*(self.weak.get(word) or cmudict().get(word, [])), *self._extra.get(word, ())]:
            return entries
        raise KeyError(word)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*cmudict(), *self._extra]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _rules(*files: str) -> tuple[str, ...]:
    lines = (line for name in files for line in read_data(name).splitlines())
    return tuple(line for line in lines if line and not line.startswith(";"))


@cache
def _us_words() -> _UsWords:
    return _UsWords()


@cache
def us_accent() -> Accent:
    return Accent("us", "US English", _rules("us/native.rules", "native.rules"), _us_words())


@cache
def built_in_accents() -> Mapping[str, Accent]:
    us, table = us_accent(), tomllib.loads(read_data("gb/sounds.toml"))
    by_rule = Accent(
        "gb",
        "British English",
        _rules("gb/native.rules", "native.rules"),
        gradient_rules=_rules("gb/gradient.rules"),
        base=us,
        derive=BritishRules(table["spellings"]),
        sounds=table["sounds"],
        ipa=table["ipa"],
        voice="gb",
        british_figures=True,
    )
    # The dictionary lists few weak forms, so function words are derived from the US ones.
    listed = BritishWords(by_rule, without=_us_words().weak)
    gb = replace(by_rule, words=ChainMap(read_entries(read_data("gb/words.dict")), listed))  # type: ignore[arg-type]
    both = tuple(dict.fromkeys([*us.native_rules, *gb.native_rules]))
    either = Accent("either", "US or British English", both, gradient_rules=gb.gradient_rules, members=(us, gb))
    return {"us": us, "gb": gb, "either": either}
