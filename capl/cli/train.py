"""`capl train`: fit each of capl's models."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, group
from capl.errors import CaplError, did_you_mean
from capl.files import refuse_overwrite, safe_name
from capl.options import Options
from capl.plugins import DEFAULT_L1, Plugins

app = group("Fit the recognizer, the scorer, a level model or a word model.")

ModelFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")]
Native = Annotated[Path, typer.Option(metavar="CORPUS", help="Native speech.")]
Learner = Annotated[Path, typer.Option(metavar="DIR", help="speechocean762's train folder.")]


@app.command()
def speech(
    voice: Annotated[str, typer.Option(help="Such as piper:en_US-ljspeech-medium, flite:slt or espeak:en-us.")],
    texts: Annotated[list[Path], typer.Option(metavar="CORPUS", help="A corpus whose texts are read.")],
    output: opt.OutputFolder,
    minutes: Annotated[float, typer.Option(min=0.01)] = 15,
    seed: int = 0,
    balanced: Annotated[bool, typer.Option("--balanced", help="Speak every error equally often.")] = False,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
) -> None:
    """Make synthetic speech with the pack's errors, labelled as spoken."""
    from capl.corpus.readers import read_corpus
    from capl.patterns.sites import SiteFinder
    from capl.train.synthesis import synthesise

    prompts = [recording.text for corpus in texts for recording in read_corpus(corpus)]
    finder = SiteFinder(Plugins(plugin or ()).pack(l1).errors)
    emit(f"{synthesise(voice, prompts, finder, minutes, output, seed, balanced)}\n")


@app.command()
def splices(
    native: Native,
    output: opt.OutputFolder,
    minutes: Annotated[float, typer.Option(min=0.01)] = 15,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
) -> None:
    """Splice the pack's vowel errors into native speech, labelled as spoken."""
    from capl.assessor import Assessor
    from capl.corpus.readers import read_corpus
    from capl.train.listening import Listener
    from capl.train.splicing import spliced_utterances
    from capl.train.synthesis import write_speech

    listener = Listener(Assessor(Options(l1, tuple(plugin or ()), model, device)))
    emit(f"{write_speech(spliced_utterances(read_corpus(native), listener), minutes, output)}\n")


@app.command()
def recognizer(
    native: Native,
    learner: Learner,
    spoken: Annotated[
        list[Path], typer.Option(metavar="TABLE", help="Speech labelled as spoken, as from 'capl train speech'.")
    ],
    output: opt.OutputFolder,
    epochs: Annotated[int, typer.Option(min=1)] = 9,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep encoder features here: 0.8 GB an hour.")
    ] = None,
    device: opt.Device = "auto",
) -> None:
    """Train the phone head on the frozen encoder."""
    from capl.recognizer.batching import choose_device
    from capl.train.features import FeatureCache
    from capl.train.recognizer import train_recognizer

    _require_new_model(output)
    with TemporaryDirectory() as scratch:
        features = FeatureCache((cache or Path(scratch)) / "features", choose_device(device))
        train_recognizer(native, learner, spoken, output, features, epochs)
    emit(f"{output}\n")


def _require_new_model(folder: Path) -> None:
    if any(folder.glob("*.safetensors")):
        raise CaplError(f"{folder} already holds a model; choose another folder, or remove that one")


@app.command()
def scorer(
    native: Native,
    learner: Learner,
    output: opt.OutputFolder,
    labelled: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="Speech with error labels, for calibration.")
    ] = None,
    cache: opt.Cache = None,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
) -> None:
    """Fit the scorer and the calibration of a recognizer. The folder then serves as --model."""
    from capl.assessor import Assessor
    from capl.modelfolder import ModelFolder
    from capl.train.listening import Listener
    from capl.train.scorer import train_scorer

    if output.resolve() != ModelFolder.find(model).path.resolve():
        _require_new_model(output)
    with TemporaryDirectory() as scratch:
        listener = Listener(Assessor(Options(l1, tuple(plugin or ()), model, device)), cache or Path(scratch))
        train_scorer(listener, native, learner, labelled or [], output)
    emit(f"{output}\n")


@app.command()
def levels(
    counts: opt.Counts,
    ratings: opt.Ratings,
    output: ModelFile,
    variant: Annotated[str, typer.Option(help="point, uncertain, sigmoid or both.")] = "both",
    normalise: opt.Normalise = False,
    per_rater: Annotated[bool, typer.Option("--per-rater", help="Also write a model for each rater.")] = False,
    general: Annotated[
        bool, typer.Option("--general", help="Fit on the rate of all errors, for use with any pack.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="What results call the model; by default its file's name.")] = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Fit a level model to your own ratings."""
    from capl.levels.fit import VARIANTS, fit_levels
    from capl.levels.ratings import read_counts, read_ratings

    if variant not in VARIANTS:
        raise CaplError(f"unknown variant {variant!r}; {did_you_mean(variant, VARIANTS)}")
    refuse_overwrite([output], [counts, ratings, *counts.glob("*.*"), *(plugin or ())])
    counted = read_counts(counts, Plugins(plugin or ()), encoding, general)
    rated = read_ratings(ratings, counted.speakers, encoding)
    fits = {output: (counted, rated.mean(normalise))}
    for rater, own, values in rated.each(counted) if per_rater else ():
        fits[output.with_stem(f"{output.stem}-{safe_name(rater)}")] = (own, values)
    for path, data in fits.items():
        fit_levels(*data, variant, name or path.stem).save(path)
        emit(f"{path}\n")


@app.command()
def words(
    table: opt.Listeners,
    output: ModelFile,
    algorithm: Annotated[str, typer.Option(help="cart, adaboost, rf or ert.")] = "ert",
    features: Annotated[str | None, typer.Option(help="Extractors or single features, with commas.")] = None,
    proficiency: opt.Proficiency = None,
    cache: opt.Cache = None,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Fit a word model to listeners' responses."""
    from capl.assessor import Assessor
    from capl.train.listening import Listener
    from capl.train.words import ALGORITHMS, export, fit_estimator, word_data
    from capl.words.listeners import read_listeners
    from capl.words.trees import extractors_of

    if algorithm not in ALGORITHMS:
        raise CaplError(f"unknown algorithm {algorithm!r}; {did_you_mean(algorithm, ALGORITHMS)}")
    assessor = Assessor(Options(l1, tuple(plugin or ()), model, device))
    names = [name.strip() for name in features.split(",")] if features else list(assessor.plugins.extractors)
    assessor.reported = assessor.plugins.extractors_named(extractors_of(names))
    needs_audio = any(extractor.needs_audio for extractor in assessor.reported)
    heard = read_listeners(table, needs_audio, encoding, proficiency)
    refuse_overwrite([output], [table, *(plugin or ()), *(item.recording.audio for item in heard)])
    data = word_data(heard, assessor, Listener(assessor, cache).assess if needs_audio else None)
    export(*fit_estimator(data, names, algorithm), algorithm, assessor.folder.recognizer if needs_audio else None).save(
        output
    )
    emit(f"{output}\n")
