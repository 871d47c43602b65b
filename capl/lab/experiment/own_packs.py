"""Assesses each speaker of a corpus under the pack of their first language."""

from pathlib import Path

from capl.lab.experiment.cached import CachedPipeline
from capl.pipeline import Pipeline


class OwnPacks:
    """A first language is a pack's code or name. A speaker with none is assessed under the pack of `default`."""

    def __init__(self, default: Pipeline, cache_folder: Path | None = None) -> None:
        self._default = default.pack.l1
        self._codes = {name.lower(): l1 for l1, pack in default.plugins.packs.items() for name in (l1, pack.name)}
        self._cached = {self._default: CachedPipeline(default, cache_folder)}

    def code(self, language: str) -> str:
        return self._codes.get(language, self._default)

    def cached(self, language: str) -> CachedPipeline:
        if (l1 := self.code(language)) not in self._cached:
            self._cached[l1] = self._cached[self._default].for_pack(l1)
        return self._cached[l1]
