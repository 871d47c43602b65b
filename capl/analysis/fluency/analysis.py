"""Measures the rate, the pauses and the hesitations of a reading, and scores them."""

from dataclasses import replace

from capl.alignment.reading import AlignedReading
from capl.analysis.curves import Curves
from capl.analysis.fluency.hesitations import find_hesitations
from capl.analysis.fluency.measures import fluency_measures
from capl.analysis.fluency.pauses import find_pauses
from capl.analysis.setup import Analysis, Setup
from capl.core.delivery import Fluency
from capl.core.result import Assessment, Span
from capl.text.phrasing import joints

FLUENCY_FILE = "fluency.json"


class FluencyAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.curves = setup.folder.load(FLUENCY_FILE, lambda path: Curves.load(path, "fluency"))

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        fluency = measure_fluency(reading)
        if fluency and self.curves:
            score = self.curves.score(fluency_measures(reading, fluency, result.words))
            fluency = replace(fluency, score=round(score, 1))
        return replace(result, fluency=fluency)


def measure_fluency(reading: AlignedReading) -> Fluency | None:
    """Everything but the score. One word has no fluency."""
    said = {word: reading.word_span(word) for word in reading.parts}
    if len(said) < 2:
        return None
    whole = Span(said[min(said)].start, said[max(said)].end)
    seconds, words = whole.end - whole.start, len(reading.alignment.spoken)
    pauses = find_pauses(reading, said, joints(reading.text, reading.words))
    hesitations = find_hesitations(reading, said)
    speaking = seconds - sum(pause.end - pause.start for pause in pauses)
    return Fluency(
        score=None,
        words_per_minute=round(60 * words / seconds, 1),
        pauses=pauses,
        articulation_rate=round(60 * words / speaking, 1),
        repeats=sum(hesitation.kind == "repeat" for hesitation in hesitations),
        fillers=sum(hesitation.kind == "filler" for hesitation in hesitations),
        hesitations=hesitations,
        words=words,
        seconds=round(seconds, 3),
    )
