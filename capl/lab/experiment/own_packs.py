"""Assesses each speaker of a corpus under the pack of their first language."""

from pathlib import Path

from capl.lab.experiment.cached import CachedPipeline
from capl.packs.pack import NO_L1
from capl.pipeline import Pipeline


class OwnPacks:
    """A first language is a pack's code or name. A speaker with none is assessed under the pack of `default`."""

    def __init__(self, default: Pipeline, cache_folder: Path | None = None) -> None:
        self._default = default.pack.l1
        self._plugins = default.plugins
        self._cached = {self._default: CachedPipeline(default, cache_folder)}

    def code(self, language: str) -> str:
        code = self._plugins.pack_for(language)
        return code if code != NO_L1 or language == NO_L1 else self._default

    def cached(self, language: str) -> CachedPipeline:
        if (l1 := self.code(language)) not in self._cached:
            self._cached[l1] = self._cached[self._default].for_pack(l1)
        return self._cached[l1]
