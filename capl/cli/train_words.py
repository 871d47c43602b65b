"""`capl train words`."""

from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit
from capl.core.files import refuse_overwrite
from capl.core.ledger import require_writable, saved, write_output
from capl.core.options import DEFAULT_L1, Options


def words(
    table: opt.Listeners,
    output: opt.ModelFile,
    algorithm: Annotated[str, typer.Option(help="cart, adaboost, rf, ert or logistic.")] = "ert",
    features: Annotated[str | None, typer.Option(help="Extractors or single features, with commas.")] = None,
    proficiency: opt.Proficiency = None,
    cache: opt.Cache = None,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
    encoding: opt.Encoding = "utf-8",
    sheet: opt.Sheet = None,
) -> None:
    """Fit a word model to listeners' responses."""
    from capl.corpus.listeners import read_listeners
    from capl.lab.experiment.cached import CachedPipeline
    from capl.lab.experiment.word_data import needs_audio, word_data
    from capl.lab.train.words.stage import check_algorithm, train_words
    from capl.pipeline import Pipeline

    check_algorithm(algorithm)
    pipeline = Pipeline(Options(l1, tuple(plugin or ()), model, device))
    wanted = [name.strip() for name in features.split(",")] if features else list(pipeline.plugins.extractors)
    heard = read_listeners(table, needs_audio(wanted, pipeline), encoding, proficiency, sheet)
    refuse_overwrite([output], [table, *(plugin or ()), *(item.recording.audio for item in heard)])
    require_writable(output)
    fitted = train_words(word_data(heard, CachedPipeline(pipeline, cache), wanted), pipeline, wanted, algorithm)
    write_output(output, saved(fitted.save))
    emit(f"{output}\n")
