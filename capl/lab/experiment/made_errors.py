"""Counts a pack's errors in what phoneticians transcribed, with no recognizer."""

from collections import Counter
from collections.abc import Mapping, Sequence

from capl.corpus.transcribed import TranscribedWord
from capl.packs.sites import Site, SiteFinder, forms_in_context
from capl.text.words import Word


def made_errors(
    reading: Mapping[int, TranscribedWord], words: Sequence[Word], finder: SiteFinder, with_unclear: bool = False
) -> tuple[Counter[str], Counter[str]]:
    """Each type's errors and sites. Unless `with_unclear`, a site whose label is unclear is neither."""
    made, present = Counter[str](), Counter[str]()
    for index, word in reading.items():
        forms = forms_in_context(words, index, 0, finder)[0]
        for site in next((form.sites for form in forms if form.pronunciation.phones == word.phones), ()):
            is_made, is_clear = _label_at(site, word)
            if is_clear or with_unclear:
                made[site.type] += is_made
                present[site.type] += 1
    return made, present


def _label_at(site: Site, word: TranscribedWord) -> tuple[bool, bool]:
    """Whether the site's error was transcribed, and whether that is clear."""
    if site.start == site.end:
        here = [label for label in word.labels if not label.expected and label.at == site.end]
        is_made = any((label.said,) in site.outcomes for label in here)
    else:
        here = [label for label in word.labels if label.expected and site.start <= label.at < site.end]
        is_made = bool(here) and tuple(label.said for label in here if label.said) in site.outcomes
    return is_made, all(label.verdict != "unclear" for label in here)
