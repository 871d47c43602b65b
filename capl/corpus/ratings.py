"""Reads what a level model is fitted on: speakers' error counts, and their ratings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capl.analysis.level.counts import Counts, count_speakers
from capl.analysis.level.model import POOLED_RATES, SCORE_RATES
from capl.analysis.level.tally import Tally, tally_speakers
from capl.analysis.takes import counted_results
from capl.core.errors import CaplError
from capl.core.names import name_key, speaker_name, usual_spellings
from capl.core.progress import say
from capl.core.result import Rate
from capl.core.stored import Batch, StoredSites
from capl.corpus.tables import Row, read_table
from capl.packs.hooks import Plugins
from capl.packs.pack import OTHER

MIN_SPEAKERS = 3

Given = Mapping[str, Mapping[str, float]]  # rater -> speaker -> rating


@dataclass(frozen=True)
class Ratings:
    raters: tuple[str, ...]
    values: np.ndarray  # [speakers, raters], NaN where a rater did not rate

    def mean(self, normalise: bool = False) -> np.ndarray:
        """Each speaker's rating. To normalise is to remove how far each rater sits from the others."""
        values = self.values
        for _ in range(50 * normalise):
            values = values - np.nanmean(values - np.nanmean(values, axis=1, keepdims=True), axis=0)
        return np.clip(np.nanmean(values, axis=1), 1, 5)

    def each(self, counts: Counts) -> Iterator[tuple[str, Counts, np.ndarray]]:
        for rater, column in zip(self.raters, self.values.T, strict=True):
            rated = np.flatnonzero(~np.isnan(column))
            if len(rated) < MIN_SPEAKERS:
                raise CaplError(f"{rater} rated {len(rated)} speakers, and a fit needs at least {MIN_SPEAKERS}")
            yield rater, counts.select(rated), column[rated]


def rubric_rating(accuracy: float) -> float:
    """A mean sentence accuracy from 0 to 10 on the scale of levels. The rubric's band of 7 to 8 has 4 in its middle."""
    return float(np.clip(accuracy / 2 + 0.25, 1, 5))


def _speaker(row: Row) -> str:
    return speaker_name(written := row.required("speaker")) or written


def read_counts(
    source: Path, plugins: Plugins, encoding: str = "utf-8", general: bool = False, sheet: str | None = None
) -> Counts:
    """From a batch folder, whose scores count too, or a table. `general` keeps only what every pack counts."""
    recognizer = None
    if source.is_dir():
        batch = Batch.open(source)
        tallies = tally_speakers(counted_results(batch.results, StoredSites(source).restore))
        if None in tallies:
            raise CaplError(f"some recordings in {source} have no speaker; give the corpus a speaker column")
        recognizer = next((result.recognizer for result in batch.results()), None)
    else:
        tallies = _table_tallies(source, encoding, sheet)
    if len(tallies) < MIN_SPEAKERS:
        raise CaplError(f"{source} has {len(tallies)} speakers, and a fit needs at least {MIN_SPEAKERS}")
    if general and (lacking := [speaker for speaker, tally in tallies.items() if not tally.sites[OTHER]]):
        raise CaplError(
            f"--general counts all errors over the phones that were read, and {source} does not say how many "
            f"{lacking[0]!r} read. Give each speaker a row of the type {OTHER!r} with that number as its sites, "
            "use a batch folder, or leave out --general"
        )
    named = [] if general else list(dict.fromkeys(name for tally in tallies.values() for name in tally.sites))
    pooled = list(POOLED_RATES) if general or source.is_dir() else []
    shapes = {error.type: error.level_shape for pack in plugins.packs.values() for error in pack.errors}
    counts = count_speakers({str(name): tally for name, tally in tallies.items()}, named + pooled, recognizer, shapes)
    unscored = [name for name, sites in zip(counts.types, counts.sites.T, strict=True) if not sites.any()]
    return counts.without([name for name in unscored if name in SCORE_RATES])


def _table_tallies(path: Path, encoding: str, sheet: str | None) -> dict[str | None, Tally]:
    """Either a row for each speaker and type, or the columns "<type> errors" and "<type> sites" of speakers.csv."""
    tallies: dict[str | None, Tally] = defaultdict(Tally)
    rows = read_table(path, ("speaker",), encoding, sheet=sheet, distinct=True)
    usual = usual_spellings(map(_speaker, rows))
    for row in rows:
        prefixes = {name.removesuffix(" errors"): name[:-6] for name in row.cells if name.endswith(" errors")}
        if not prefixes and not {"type", "errors", "sites"} <= set(row.cells):
            raise CaplError(f"{path} needs the columns speaker, type, errors and sites")
        for name, prefix in (prefixes or {row.required("type"): ""}).items():
            rate = Rate(row.count(f"{prefix}errors"), row.count(f"{prefix}sites"))
            if rate.errors > rate.sites:
                raise row.error(f"{name} has more errors ({rate.errors}) than sites ({rate.sites})")
            tallies[usual[_speaker(row)]].add_words({name: rate}, ())
    return tallies


def read_ratings(path: Path, speakers: tuple[str, ...], encoding: str = "utf-8", sheet: str | None = None) -> Given:
    """Either the columns speaker, rating and optionally rater, or a column "rater ..." for each rater."""
    given: dict[str, dict[str, float]] = defaultdict(dict)
    known = {name_key(speaker): speaker for speaker in speakers}
    raters: dict[str, str] = {}  # each under their first spelling
    for row in read_table(path, ("speaker",), encoding, sheet=sheet):
        written = _speaker(row)
        if "rating" in row.cells:
            columns = {raters.setdefault(name_key(row["rater"]), row["rater"] or "rater"): "rating"}
        elif not (
            columns := {name: name for name in row.cells if name.startswith(("rater", "rating")) and name != "rater"}
        ):
            raise CaplError(f"{path} needs a column named rating, or one for each rater, such as 'rater A'")
        if not (speaker := written if written in speakers else known.get(name_key(written))):
            raise row.error(f"the speaker {written!r} is rated, but has no error counts")
        for rater, column in columns.items():
            if speaker in given[rater]:
                raise row.error(f"{speaker!r} is rated twice; name each rater in a rater column")
            if row[column]:
                given[rater][speaker] = row.number(column, 1, 5)
    return given


def rated_only(counts: Counts, given: Given, source: Path) -> tuple[Counts, Ratings]:
    """A teacher may rate only some of a class. The others are left out, with a message."""
    raters = tuple(rater for rater, ratings in given.items() if ratings.keys() & set(counts.speakers))
    values = np.array([[given[rater].get(speaker, np.nan) for rater in raters] for speaker in counts.speakers])
    is_rated = ~np.isnan(values).all(axis=1)
    if is_rated.sum() < MIN_SPEAKERS:
        raise CaplError(f"{source} rates {is_rated.sum()} of the speakers, and a fit needs at least {MIN_SPEAKERS}")
    if unrated := counts.select(~is_rated).speakers:
        say(f"{source} has no rating for the speaker {unrated[0]!r}; the {len(unrated)} unrated are left out")
    return counts.select(is_rated), Ratings(raters, values[is_rated])
