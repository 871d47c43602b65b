"""The models behind the routes. A request chooses among the loaded packs, and can name no file, address or plugin."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import numpy as np

from capl.analysis.words.script import ScriptCheck, ScriptChecker
from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.core.options import accent_code
from capl.pipeline import Pipeline
from capl.practice.drills import Drills
from capl.report.wording import ENGLISH, Wording, languages

MAX_SECONDS = 600


class Service:
    """One recognizer for every pack and accent. An empty `l1` or `accent` is the server's own."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._first = pipeline
        _ = pipeline.recognizer
        self.packs = pipeline.plugins.packs | {pipeline.pack.l1: pipeline.plugins.pack(pipeline.pack.l1)}
        self.accents = pipeline.plugins.accents
        self.drills = cache(self._drills)

    def pipeline(self, l1: str = "", accent: str = "") -> Pipeline:
        l1, accent = self.l1_code(l1), accent_code(accent)
        if l1 and l1 not in self.packs:
            raise CaplError(f"unknown L1 {l1!r}; choose one of {', '.join(self.packs)}", "unknown_l1")
        if accent:
            self._first.plugins.accent(accent)  # refuses an unknown one before any plugin is loaded again
        return self._first.for_pack(l1, accent)

    def l1_code(self, l1: str) -> str:
        """Such as "ko" for "Korean". An unknown one stays as it is."""
        with suppress(CaplError):
            return l1 if l1 in ("", *self.packs) else self._first.plugins.l1_code(l1)
        return l1

    def wording(self, l1: str, wanted: Iterable[str], accent: str = "") -> Wording:
        """In the first of the wanted languages that the pack has, else in English. "ja-JP" is "ja"."""
        pack = self.packs.get(self.l1_code(l1), self.packs[self._first.pack.l1])
        reference = self.accents.get(accent_code(accent), self._first.accent)
        known = {code.lower(): code for code in languages(pack)}
        codes = (code for tag in map(str.lower, wanted) for code in (tag, tag.replace("_", "-").partition("-")[0]))
        language = next((known[code] for code in codes if code in known), ENGLISH)
        return Wording(pack.for_accent(reference), language, reference.code)

    def check(self, text: str, l1: str, accent: str = "") -> ScriptCheck:
        pipeline = self.pipeline(l1, accent)
        return ScriptChecker(pipeline.plugins, pipeline.dictionary).check(text, pipeline.pack.l1)

    def warm_up(self) -> None:
        """Loads the compiled alignment now, so that the first learner does not wait for it."""
        if self._first.options.free:
            _ = self._first.transcriber
        time = np.arange(RATE)
        hum = np.sin(0.06 * time) * np.hanning(RATE) ** 4
        with suppress(CaplError):
            self._first.assess(hum, "oh", free=False)

    def _drills(self, l1: str, accent: str = "") -> Drills:
        return Drills.of(self.pipeline(l1, accent))
