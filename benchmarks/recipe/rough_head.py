"""Trains a rough head. It labels the real speech, and the final head starts from it."""

from benchmarks.recipe.speech import first_sources
from benchmarks.recipe.work import Work
from capl.train.recognizer import lesson_maker, train_rough_head


def run(work: Work) -> None:
    maker = lesson_maker(work.rough_model, work.heard_natives, work.lessons, "auto")
    train_rough_head(maker, work.heard_natives[::2], first_sources(work))
