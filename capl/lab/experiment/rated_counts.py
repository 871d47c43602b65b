"""Joins speakers' error counts with their ratings, from a table or from the review of a batch."""

from pathlib import Path

from capl.analysis.level.counts import Counts
from capl.core.errors import CaplError
from capl.corpus.ratings import Ratings, rated_only, read_counts, read_ratings
from capl.corrections.labels import teachers_levels
from capl.packs.hooks import Plugins


def read_rated_counts(
    counts: Path, ratings: Path, plugins: Plugins, encoding: str, sheet: str | None, general: bool = False
) -> tuple[Counts, Ratings]:
    counted = read_counts(counts, plugins, encoding, general, sheet)
    if not ratings.is_dir():
        return rated_only(counted, read_ratings(ratings, counted.speakers, encoding, sheet), ratings)
    if not (given := teachers_levels(ratings)):
        raise CaplError(f"no student in {ratings} has been given a level; use 'capl review', or add a table of ratings")
    return rated_only(counted, given, ratings)
