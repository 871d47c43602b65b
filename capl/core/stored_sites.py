"""Every site of a batch's results, flagged or not. They have their own file, since few readers need them.

A line holds a result's `id` and `fingerprint`, the names of a site's `fields`, and for each of its `words` a list of
sites, each as a list of those fields' values.
"""

import json
from collections.abc import Container, Iterator
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path

from capl.core.files import replacing
from capl.core.result import Assessment, SiteResult
from capl.core.stored import Batch, parse_owner, raw_lines

SITES_FILE = "sites.jsonl"

Key = tuple[str | None, str | None]  # a result's id and fingerprint

_FIELDS = [field.name for field in fields(SiteResult)]


def sites_line(result: Assessment) -> str:
    words = [[[getattr(site, name) for name in _FIELDS] for site in word.sites] for word in result.words]
    line = {"id": result.id, "fingerprint": result.fingerprint, "fields": _FIELDS, "words": words}
    return json.dumps(line, separators=(",", ":"))


def keep_sites(folder: Path, wanted: Container[Key]) -> set[Key]:
    """Drops the lines of other results and those cut short. Returns the results whose sites are stored."""
    kept: set[Key] = set()
    with replacing(folder / SITES_FILE) as file:
        for key, _, line in _whole_lines(folder / SITES_FILE):
            if key in wanted and key not in kept:
                kept.add(key)
                file.write(line)
    return kept


class StoredSites:
    """Holds only where each line starts, so that a large batch fits in memory."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / SITES_FILE

    @cached_property
    def _offsets(self) -> dict[Key, int]:
        """Found when first needed, since most results need no sites."""
        return {key: offset for key, offset, _ in _whole_lines(self._path)}

    def has(self, result: Assessment) -> bool:
        return (result.id, result.fingerprint) in self._offsets

    def restore(self, result: Assessment) -> Assessment:
        """The result with its words' `sites`. Where none were stored, as by release 0.1.0, those are its errors."""
        if not self.has(result):
            return replace(result, words=tuple(replace(word, sites=word.errors) for word in result.words))
        with self._path.open("rb") as file:
            file.seek(self._offsets[result.id, result.fingerprint])
            stored = json.loads(file.readline())
        words = (
            replace(word, sites=tuple(SiteResult(**dict(zip(stored["fields"], site, strict=True))) for site in sites))
            for word, sites in zip(result.words, stored["words"], strict=True)
        )
        return replace(result, words=tuple(words))


def results_with_sites(folder: Path) -> Iterator[Assessment]:
    """A finished batch's results, one at a time."""
    return map(StoredSites(folder).restore, Batch.open(folder).results())


def _whole_lines(path: Path) -> Iterator[tuple[Key, int, bytes]]:
    """Each line with its key and its offset. One that a kill or a full disk cut short is passed over."""
    offset = 0
    for line in raw_lines(path):
        if line.endswith(b"\n") and (owner := parse_owner(line)):
            yield (owner.id, owner.fingerprint), offset, line
        offset += len(line)
