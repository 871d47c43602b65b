"""Compares scores with those of speechocean762's experts."""

from collections.abc import Sequence

import numpy as np

from capl.core.result import Assessment, WordResult
from capl.corpus.speechocean import Rated
from capl.lab.bench.metrics import pearson, rates_of
from capl.lab.bench.tables import Report, Table, table_of
from capl.packs.pack import STRESS

WRONG_PHONE = 0.5  # of 2: the experts' mean rounds to "incorrect or missed"

PUBLISHED = {  # Pearson r on the test split: phone, word total, sentence total
    "Kaldi GOP with SVR (arXiv 2104.01378)": (0.45, None, None),
    "GOPT (Gong et al. 2022)": (0.612, 0.549, 0.742),
    "Azure (arXiv 2503.11229)": (None, None, 0.782),
    "HMamba (Chao et al. 2025)": (0.739, 0.718, 0.829),
    "MuFFIN (Yan et al. 2025)": (0.742, 0.714, 0.830),
}
PUBLISHED_DELIVERY = {"GOPT's released model": (0.756, 0.764, 0.326)}  # fluency, prosody, word stress


def _stress_score(word: WordResult | None) -> float:
    """100 less the chance of wrong stress, in percent. A word with no such site has full marks."""
    return 100 * (1 - max((site.probability for site in word.sites if site.type == STRESS), default=0)) if word else 100


def _delivery(corpus: Sequence[Rated], results: Sequence[Assessment | None]) -> dict[str, dict[str, float]]:
    names = ("fluency", "prosody", "word stress", "word stress, where judged")
    pairs: dict[str, list[tuple[float, float | None]]] = {name: [] for name in names}
    fluency, prosody, stress, long_words = pairs.values()
    for rated, result in zip(corpus, results, strict=True):
        if rated.released and rated.fluency is not None and rated.prosodic is not None:
            fluency.append((rated.fluency, result.fluency.score if result and result.fluency else None))
            prosody.append((rated.prosodic, result.prosody.score if result and result.prosody else None))
        for index, theirs in enumerate(rated.words):
            ours = result.words[index] if result else None
            # The experts mark wrong stress with 5 of 10.
            stress.append((theirs.stress, 50 + _stress_score(ours) / 2))
            if ours and any(site.type == STRESS for site in ours.sites):
                long_words.append(stress[-1])
    return {name: _agreement(own, 10) for name, own in pairs.items()}


def _agreement(pairs: Sequence[tuple[float, float | None]], top: float) -> dict[str, float]:
    """MSE is on the experts' scale."""
    theirs = np.array([score for score, _ in pairs])
    ours = np.array([score or 0 for _, score in pairs]) * top / 100
    return {
        "count": len(pairs),
        "r": pearson(theirs, ours),
        "mse": float(np.mean((theirs - ours) ** 2)) if pairs else np.nan,
    }


def _is_flagged(word: WordResult, phone: int) -> bool:
    changed = [error.phone for error in word.errors if error.expected and error.type != STRESS]
    return word.status == "replaced" or phone in changed


def bench_scores(corpus: Sequence[Rated], results: Sequence[Assessment | None]) -> Report:
    """A refused recording and a skipped word score 0, and all their phones count as flagged."""
    phones, words, sentences, released, flagged = [], [], [], [], []
    for rated, result in zip(corpus, results, strict=True):
        sentences.append((rated.total, result.score if result else None))
        released += sentences[-1:] * rated.released
        for index, theirs in enumerate(rated.words):
            ours = result.words[index] if result and result.words[index].status in ("read", "replaced") else None
            words.append((theirs.total, ours.score if ours else None))
            for at, score in enumerate(theirs.phones):
                phones.append((score, ours.phones[at].score if ours else None))
                flagged.append(not ours or _is_flagged(ours, at))
    wrong = np.array([score < WRONG_PHONE for score, _ in phones])
    low = np.array([(score or 0) < 50 for _, score in phones])
    agreement = {
        "phone": _agreement(phones, 2),
        "word total": _agreement(words, 10),
        "sentence total": _agreement(released, 10),
        "sentence total, with pre-release scores": _agreement(sentences, 10),
        **_delivery(corpus, results),
    }
    wrong_phones = {"reported as an error": rates_of(wrong, np.array(flagged)), "scored below 50": rates_of(wrong, low)}

    refused = results.count(None)
    published, delivery = ([(name, *row) for name, row in own.items()] for own in (PUBLISHED, PUBLISHED_DELIVERY))
    tables = [
        table_of(f"{len(corpus)} recordings, {refused} refused and scored 0", agreement, ("count", "r", "mse")),
        table_of("Phones that the experts marked wrong", wrong_phones, ("precision", "recall", "f1")),
        Table("Published r, on lossless audio", ("", "phone", "word total", "sentence total"), published),
        Table("Published r, on the whole split", ("", "fluency", "prosody", "word stress"), delivery),
    ]
    figures = {"recordings": len(corpus), "refused": refused, "agreement": agreement, "wrong_phones": wrong_phones}
    return tables, figures | {"published": PUBLISHED, "published_delivery": PUBLISHED_DELIVERY}
