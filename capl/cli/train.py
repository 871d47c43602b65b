"""`capl train`: fit each of capl's models."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, group, show_table
from capl.core.errors import CaplError, did_you_mean
from capl.core.files import refuse_overwrite, safe_name
from capl.core.ledger import require_writable, saved, staged, write_output
from capl.core.options import Options

if TYPE_CHECKING:
    from capl.lab.train.work import Work
    from capl.voices.synthesis import SpokenPhrase

app = group("Fit every model from data, or one of them on your own.")

Native = Annotated[Path, typer.Option(metavar="CORPUS", help="Native speech.")]
Learner = Annotated[Path, typer.Option(metavar="DIR", help="speechocean762's train folder.")]
Minutes = Annotated[float, typer.Option(min=0.01)]
Asset = StrEnum("Asset", ("boundaries", "homographs", "ngrams", "vocabulary"))


@app.command("all")
def everything(
    data: Annotated[Path, typer.Option(metavar="DIR", help="The corpora; see docs/data.md.")],
    work: Annotated[Path, typer.Option(metavar="DIR", help="Where the stages keep their outputs: about 5 GB.")],
    until: Annotated[str | None, typer.Option(metavar="STAGE", help="Stop after this stage.")] = None,
    redo: Annotated[list[str] | None, typer.Option(metavar="STAGE", help="Run it even if it is current.")] = None,
    model: Annotated[str | None, typer.Option(help="Keep this model's recognizer, and fit only the rest.")] = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The model that the recognizer starts from; by default 0.3.0's.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes of the recognizer over the speech; by default about one.")
    ] = None,
    install: Annotated[bool, typer.Option("--install", help="Copy the finished models into the source tree.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Processes to align and speak with.")] = 1,
    device: opt.Device = "auto",
) -> None:
    """Fit every model. Only the stages whose inputs have changed run, and a killed run resumes."""
    from capl.lab.experiment.data import Data
    from capl.lab.train import recipe
    from capl.lab.train.graph import run_stages
    from capl.lab.train.work import Work
    from capl.models.folder import ModelFolder

    if install and until:
        raise CaplError("--install needs every stage; drop --until")
    own = Work(Data(data.resolve()), work.resolve(), Options(device=device), jobs=jobs, teacher=teacher)
    own.claim_folder()
    if model:
        ModelFolder.find(model).copy_recognizer(own.model)
    run_stages(recipe.all_stages(not model, epochs), own, until, redo or ())
    if install:
        recipe.install(own)
    emit(f"{own.model}\n")


@app.command()
def asset(
    name: Asset,
    data: Annotated[Path, typer.Option(metavar="DIR", help="The corpora, for boundaries and homographs.")] = Path(),
    wordnet: Annotated[Path, typer.Option(metavar="DIR", help="WordNet 3.0.")] = Path("/usr/share/wordnet"),
) -> None:
    """Rebuild, in the source tree, a shipped file that no recognizer affects."""
    from capl.lab.experiment.data import Data
    from capl.lab.train.assets import boundaries, homographs, ngrams, word_lists

    corpora = Data(data)
    if name in ("boundaries", "homographs"):
        corpora.require({name: ["librispeech"]})
    builders = {
        "boundaries": lambda: boundaries.fit_boundaries(corpora.natives),
        "homographs": lambda: homographs.fit_homographs(wordnet, (own.text for own in corpora.natives)),
        "ngrams": ngrams.write_ngrams,
        "vocabulary": word_lists.write_word_lists,
    }
    emit(f"{builders[name]()}\n")


@app.command()
def status(model: opt.Model = None) -> None:
    """Say of each fitted file whether what it was fitted on has changed since. The exit code is 1 if so."""
    from capl.models.folder import DEFAULT_FOLDER, ModelFolder
    from capl.models.storage import statuses
    from capl.packs.hooks import Plugins

    folder = ModelFolder.find(model).path
    of_packs = [pack.levels for pack in Plugins().packs.values() if pack.levels and folder == DEFAULT_FOLDER]
    found, rows = statuses(folder, of_packs), []
    for file, is_recorded, changed in found:
        state = f"stale: {', '.join(changed)} changed" if changed else "current" if is_recorded else "not recorded"
        rows.append((file.name if file.parent == folder else f"{file.parent.name}/{file.name}", state))
    show_table("Fitted files", ("file", "status"), rows)
    raise typer.Exit(any(own.changed for own in found))


@app.command()
def speech(
    voice: Annotated[str, typer.Option(help="Such as piper:en_US-ljspeech-medium, flite:slt or espeak:en-us.")],
    texts: Annotated[list[Path], typer.Option(metavar="CORPUS", help="A corpus whose texts are read.")],
    output: opt.OutputFolder,
    minutes: Minutes = 15,
    seed: int = 0,
    katakana: Annotated[bool, typer.Option("--katakana", help="Speak only katakana English.")] = False,
) -> None:
    """Make synthetic speech in many invented accents, labelled as spoken."""
    from capl.corpus.readers import read_corpus
    from capl.voices.synthesis import accented_phrases

    prompts = [recording.text for corpus in texts for recording in read_corpus(corpus)]
    phrases = accented_phrases(voice, prompts, "katakana" if katakana else "phrases", seed)
    _write_speech(phrases, minutes, output)


@app.command()
def splices(
    native: Native,
    output: opt.OutputFolder,
    minutes: Minutes = 15,
    model: opt.Model = None,
    device: opt.Device = "auto",
) -> None:
    """Splice errors into native speech, labelled as spoken."""
    from capl.corpus.readers import read_corpus
    from capl.lab.train.encoder.natives import label_natives, spliced_phrases
    from capl.models.folder import ModelFolder
    from capl.recognizer.batching import load_recognizer

    natives = label_natives(load_recognizer(ModelFolder.find(model), device), read_corpus(native))
    phrases = spliced_phrases([phrase for labelled in natives for phrase in labelled.phrases()])
    _write_speech(phrases, minutes, output)


def _write_speech(phrases: Iterable["SpokenPhrase"], minutes: float, output: Path) -> None:
    from capl.voices.synthesis import write_speech

    with staged(output, "train", ["speech.jsonl"]) as scratch:
        table = write_speech(phrases, minutes, scratch)
    emit(f"{output / table.name}\n")


def _new_model(output: Path, start: str | None, in_place: bool = False) -> AbstractContextManager[Path]:
    """A folder to fit into, whose files then go to `output`."""
    from capl.models.folder import ModelFolder

    if not in_place and any(output.glob("*.safetensors")):
        raise CaplError(f"{output} already holds a model; choose another folder, or remove that one")
    return staged(output, "train", [file.name for file in ModelFolder.find(start).fitted_files()], in_place)


@contextmanager
def _work(output: Path, options: Options, cache: Path | None, **given: list[Path] | None) -> Iterator["Work"]:
    """For a user's own corpora. A model in `output` is replaced only if it is the chosen one."""
    from capl.lab.experiment.data import Data
    from capl.lab.train.work import Work
    from capl.models.folder import ModelFolder

    start = ModelFolder.find(options.model).path
    data = Data(given={name: paths for name, paths in given.items() if paths})
    with _new_model(output, options.model, bool(options.model) and output.resolve() == start.resolve()) as folder:
        yield Work(data, folder, options, teacher=start, cache_folder=cache)
    emit(f"{output}\n")


@app.command()
def recognizer(
    native: Native,
    learner: Learner,
    spoken: Annotated[
        list[Path], typer.Option(metavar="TABLE", help="Speech labelled as spoken, as from 'capl train speech'.")
    ],
    output: opt.OutputFolder,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the speech.")] = 5,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the labels and checkpoints here, so that it can resume.")
    ] = None,
    device: opt.Device = "auto",
) -> None:
    """Go on training the shipped recognizer, on your own speech."""
    from capl.lab.train.recipe import train_recognizer

    with _work(output, Options(device=device), cache, natives=[native], learners=[learner], spoken=spoken) as work:
        train_recognizer(work, epochs)


@app.command()
@opt.takes("l1", "plugins", "model", "device")
def scorer(
    options: Options,
    native: Native,
    learner: Learner,
    output: opt.OutputFolder,
    labelled: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="Speech with error labels, for calibration.")
    ] = None,
    transcribed: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="CORPUS TABLE", help="Learners with the phones that they said, for calibration."),
    ] = None,
    cache: opt.Cache = None,
) -> None:
    """Fit a recognizer's calibration, scores, stress, fluency and prosody. The folder then serves as --model."""
    from capl.lab.train.recipe import DELIVERY, SCORING, refit

    given = {"natives": [native], "learners": [learner], "labelled": labelled, "transcribed": list(transcribed or ())}
    with _work(output, options, cache, **given) as work:
        refit((*SCORING, *DELIVERY), work)


@app.command()
def delivery(
    native: Native,
    learner: Learner,
    output: opt.OutputFolder,
    cache: opt.Cache = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
) -> None:
    """Fit only word stress, fluency and prosody, on a model's own calibration and scorer."""
    from capl.lab.train.recipe import DELIVERY, refit
    from capl.models.folder import CALIBRATION, SCORER

    with _work(output, Options(model=model, device=device), cache, natives=[native], learners=[learner]) as work:
        refit(DELIVERY, work, kept=(CALIBRATION, SCORER))


@app.command()
@opt.takes("l1", "accent", "plugins", "model", "device", "encoding")
def adapt(
    options: Options,
    sources: Annotated[list[Path], typer.Argument(metavar="CORPUS", help="A corpus, or batches with --corrections.")],
    output: opt.OutputFolder,
    transcribed: Annotated[Path | None, typer.Option(metavar="TABLE", help="The phones that were said.")] = None,
    corrections: Annotated[bool, typer.Option("--corrections", help="Learn from what 'capl review' stored.")] = False,
    cache: opt.Cache = None,
) -> None:
    """Adapt what is marked to your own labels. The folder then serves as --model."""
    from capl.corpus.transcribed import read_transcribed
    from capl.lab.train.decisions.adapt import Labels, adapt_model, from_corrections
    from capl.pipeline import Pipeline

    if corrections == bool(transcribed) or (transcribed and len(sources) > 1):
        raise CaplError("give one corpus with --transcribed TABLE, or --corrections and one or more batch folders")
    new_model = _new_model(output, options.model)
    if transcribed:
        items = read_transcribed(sources[0], transcribed, Pipeline(options).dictionary, options.encoding)
        labels = list(map(Labels, items))
    elif not (labels := list(from_corrections(sources))):
        raise CaplError("no sound has been reviewed in these batches. Run: capl review BATCH")
    with new_model as folder:
        adapted = adapt_model(labels, options, cache, folder)
    rows = [("before", *adapted.before), ("after, cross-validated", *adapted.after)]
    show_table(f"{adapted.sounds:,} labels, {adapted.errors:,} of them errors", ("", "F1", "log loss"), rows)
    emit(f"{output}\n" if adapted.gains else f"Nothing was gained, so {output} holds the starting model.\n")


@app.command()
def levels(
    counts: opt.Counts,
    output: opt.ModelFile,
    ratings: Annotated[
        Path | None, typer.Argument(help="A table of ratings from 1 to 5. By default, the levels from 'capl review'.")
    ] = None,
    variant: Annotated[str, typer.Option(help="point, uncertain, sigmoid or both.")] = "both",
    normalise: opt.Normalise = False,
    per_rater: Annotated[bool, typer.Option("--per-rater", help="Also write a model for each rater.")] = False,
    general: Annotated[
        bool, typer.Option("--general", help="Fit on all errors together and on the scores, for use with any pack.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="What results call the model; by default its file's name.")] = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
    sheet: opt.Sheet = None,
) -> None:
    """Fit a level model to your own ratings."""
    from capl.analysis.level.fit import VARIANTS, fit_levels
    from capl.lab.experiment.rated_counts import read_rated_counts
    from capl.packs.hooks import Plugins

    if variant not in VARIANTS:
        raise CaplError(f"unknown variant {variant!r}; {did_you_mean(variant, VARIANTS)}")
    ratings = ratings or counts
    counted, rated = read_rated_counts(counts, ratings, Plugins(plugin or ()), encoding, sheet, general)
    fits = {output: (counted, rated.mean(normalise))}
    for rater, own, values in rated.each(counted) if per_rater else ():
        fits[output.with_stem(f"{output.stem}-{safe_name(rater)}")] = (own, values)
    refuse_overwrite(fits, [counts, ratings, *counts.glob("*.*"), *(plugin or ())])
    models = {path: fit_levels(*data, variant, name or path.stem) for path, data in fits.items()}
    for path, model in models.items():
        if not model.tells_levels_apart:
            raise CaplError(
                f"{path} would give everyone the same level, since no rate in {counts} falls as the ratings in "
                f"{ratings} rise. Check that the counts hold errors, and that 5 is the best rating"
            )
    for path, model in models.items():
        write_output(path, saved(model.save))
        emit(f"{path}\n")


@app.command()
@opt.takes("l1", "plugins", "model", "device", "encoding")
def words(
    options: Options,
    table: opt.Listeners,
    output: opt.ModelFile,
    algorithm: Annotated[str, typer.Option(help="cart, adaboost, rf, ert or logistic.")] = "ert",
    features: Annotated[str | None, typer.Option(help="Extractors or single features, with commas.")] = None,
    proficiency: opt.Proficiency = None,
    cache: opt.Cache = None,
    sheet: opt.Sheet = None,
) -> None:
    """Fit a word model to listeners' responses."""
    from capl.corpus.listeners import read_listeners
    from capl.lab.experiment.cached import CachedPipeline
    from capl.lab.experiment.word_data import needs_audio, train_words, word_data
    from capl.lab.experiment.word_models import ALGORITHMS
    from capl.pipeline import Pipeline

    if algorithm not in ALGORITHMS:
        raise CaplError(f"unknown algorithm {algorithm!r}; {did_you_mean(algorithm, ALGORITHMS)}")
    pipeline = Pipeline(options)
    wanted = [name.strip() for name in features.split(",")] if features else list(pipeline.plugins.extractors)
    heard = read_listeners(table, needs_audio(wanted, pipeline), options.encoding, proficiency, sheet)
    refuse_overwrite([output], [table, *options.plugins, *(item.recording.audio for item in heard)])
    require_writable(output)
    fitted = train_words(word_data(heard, CachedPipeline(pipeline, cache), wanted), pipeline, wanted, algorithm)
    write_output(output, saved(fitted.save))
    emit(f"{output}\n")
