"""`capl bench`: each command prints tables, and with -o writes JSON and plots."""

from collections.abc import Iterable
from dataclasses import fields, replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic_core import to_json

from capl.cli import common as opt
from capl.cli.common import group, show_table
from capl.core.errors import CaplError
from capl.core.ledger import write_output
from capl.core.options import Options

if TYPE_CHECKING:
    from capl.lab.bench.running import Bench
    from capl.lab.bench.tables import Table

app = group("Measure detection, scores, stability, recordings, free speech, levels, word intelligibility and speed.")

Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write JSON, plots and lists here.")]
Jobs = Annotated[int, typer.Option(min=1, help="Processes to use.")]
Limit = Annotated[int, typer.Option(min=1, help="How many learners' recordings, and how many natives', to degrade.")]
Work = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Of 'capl train all': its model, cache and cross-fitted calibrations."),
]
Split = StrEnum("Split", ("all", "train", "test"))
Corpora = Annotated[Path, typer.Argument(help="The folder of corpora that docs/data.md describes.")]
CorpusOrAll = Annotated[Path, typer.Argument(help="Any corpus, or the folder of corpora that docs/data.md describes.")]

_ASSESSING = ("l1", "accent", "plugins", "model", "device")


def show(tables: "Iterable[Table]") -> None:
    for table in tables:
        if table.rows:
            show_table(*table)


def _report(tables: "Iterable[Table]", figures: dict, output: Path | None, name: str) -> None:
    show(tables)
    if output:
        write_output(output / f"{name}.json", to_json({"schema": 1} | figures, indent=1, inf_nan_mode="null"))


def _bench(options: Options, cache: Path | None, jobs: int = 1) -> "Bench":
    from capl.lab.bench.running import Bench

    return Bench(options, cache, jobs)


def _of_work(work: Path | None, options: Options, cache: Path | None) -> tuple[Options, Path | None]:
    if not work:
        return options, cache
    return replace(options, model=options.model or str(work / "model")), cache or work / "cache"


def _listed(names: str | None, default: Iterable[str]) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else list(default)


@app.command("all")
@opt.takes("model", "device")
def headlines(
    options: Options,
    data: Corpora,
    only: Annotated[str | None, typer.Option(help="Only these parts, such as contrasts,archive.")] = None,
    limit: Limit = 24,
    voice: Annotated[str | None, typer.Option(help="For katakana English; by default --work's test voice.")] = None,
    work: Work = None,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
) -> None:
    """Print every headline figure beside the best of all releases."""
    from capl import __version__
    from capl.lab.bench.headlines import PARTS, Headlines, beside_best_release
    from capl.lab.experiment.data import Data

    bench, figures = _bench(*_of_work(work, options, cache), jobs), {}
    for part, own in Headlines(bench, Data(data), limit, work, voice).measure(_listed(only, PARTS)):
        figures[part] = {name: value for name, value, _ in own}
        _report([beside_best_release(part, own)], {"version": __version__, "figures": figures}, output, "all")


@app.command()
@opt.takes(*_ASSESSING, "encoding")
def detection(
    options: Options,
    table: Annotated[
        Path | None,
        typer.Argument(help="A table with the columns audio, text and errors. With --transcribed, any corpus."),
    ] = None,
    transcribed: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="The phones that were said. The corpus is by default speakers.csv beside it."
        ),
    ] = None,
    l2arctic: Annotated[Path | None, typer.Option(metavar="DIR", help="The L2-ARCTIC corpus.")] = None,
    split: Annotated[
        Split, typer.Option(help="Of L2-ARCTIC; test is the six speakers that papers test on.")
    ] = Split.all,
    native: Annotated[Path | None, typer.Option(metavar="CORPUS", help="Native speech: every flag is false.")] = None,
    swapped: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Native speech to hear under minimal pairs.")
    ] = None,
    voice: Annotated[str | None, typer.Option(help="A synthetic voice, such as piper:en_US-john-medium.")] = None,
    texts: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="What the voice reads; by default the passage.")
    ] = None,
    per_type: Annotated[int, typer.Option(min=1, help="Swapped or synthetic cases for each error.")] = 50,
    types: Annotated[
        str | None, typer.Option(help="Only these error types, separated by commas; 'stress' is one.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Only this part of the corpus, such as l1=korean.")
    ] = None,
    packs: Annotated[
        tuple[str, str] | None, typer.Option(metavar="L1 L1", help="Also compare two packs, with a paired interval.")
    ] = None,
    work: Work = None,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
    sheet: opt.Sheet = None,
) -> None:
    """Measure how well each error is detected, with 95% intervals over speakers."""
    given = locals()  # most of the options are the fields of `Sources`
    from capl.lab.bench.sources import Sources, measure_detection

    sources = Sources(**{field.name: given[field.name] for field in fields(Sources)})
    _report(*measure_detection(sources, *_of_work(work, options, cache), output, jobs), output, "detection")


@app.command()
@opt.takes(*_ASSESSING, "encoding")
def contrasts(
    options: Options,
    corpus: Annotated[Path, typer.Argument(help="Sentences or single words, each said as it is written.")],
    per_kind: Annotated[int, typer.Option(min=1, help="Swaps for each kind of contrast.")] = 40,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
    sheet: opt.Sheet = None,
) -> None:
    """Swap one word of each text for a word one phone away, and count how often that is noticed."""
    from capl.corpus.readers import read_corpus
    from capl.lab.bench.contrasts import contrast_tables, measure_contrasts

    recordings = read_corpus(corpus, options.encoding, sheet=sheet)
    if not (figures := measure_contrasts(_bench(options, cache, jobs), recordings, per_kind)):
        raise CaplError(f"no word of {corpus} has an everyday word one phone away")
    _report(contrast_tables(figures), figures, output, "contrasts")


@app.command()
@opt.takes(*_ASSESSING)
def scores(
    options: Options,
    split: Annotated[Path, typer.Argument(help="speechocean762's test or train folder.")],
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
) -> None:
    """Compare the scores with those of speechocean762's experts."""
    from capl.corpus.speechocean import read_rated
    from capl.lab.bench.scores import bench_scores

    corpus = read_rated(split)
    results = _bench(options, cache, jobs).results([rated.recording for rated in corpus])
    _report(*bench_scores(corpus, results), output, "scores")


@app.command()
@opt.takes(*_ASSESSING, "encoding")
def stability(
    options: Options,
    corpus: CorpusOrAll,
    transcribed: Annotated[Path | None, typer.Option(metavar="TABLE", help="The phones that were said.")] = None,
    native: Annotated[bool, typer.Option("--native", help="Every speaker is a US native.")] = False,
    rooms: Annotated[Path | None, typer.Option(metavar="DIR", help="Measured impulse responses.")] = None,
    noise: Annotated[Path | None, typer.Option(metavar="DIR", help="Recordings of noise.")] = None,
    only: Annotated[str | None, typer.Option(help="Only these conditions, such as room+noise,aac.")] = None,
    limit: Limit = 24,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
    sheet: opt.Sheet = None,
) -> None:
    """Measure how far marks, scores and levels move under rooms, noise, codecs and tiny changes of speed."""
    from capl.lab.bench.stability import CONDITIONS, measure_stability, read_readings, stability_tables, with_sounds

    items, place = read_readings(corpus, transcribed, native, options.encoding, sheet)
    bench = _bench(options, cache, jobs)
    figures = measure_stability(bench, items, with_sounds(place, rooms, noise), _listed(only, CONDITIONS), limit)
    tables = [table for group, own in figures.items() for table in stability_tables(group, own)]
    _report(tables, figures, output, "stability")


@app.command()
@opt.takes("l1", "model", "device", "encoding")
def recordings(
    options: Options,
    corpus: CorpusOrAll,
    only: Annotated[
        str | None, typer.Option(help="Of real, each damage, misreadings and delivery, with commas.")
    ] = None,
    real: Annotated[int, typer.Option(min=1, help="How many recordings of each corpus to assess as they are.")] = 300,
    limit: Limit = 40,
    tuning: Annotated[
        bool, typer.Option("--tuning", help="Take training speakers, and leave the test's alone.")
    ] = False,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
    sheet: opt.Sheet = None,
) -> None:
    """Count refusals and lost words by cause, on real recordings as they are and under each kind of damage."""
    from capl.lab.bench.recordings import DAMAGE, corpora, measure_recordings, recordings_table

    groups, figures = corpora(corpus, not tuning, options.encoding, sheet), {}
    bench = _bench(options, cache, jobs)
    for title, rows in measure_recordings(bench, *groups, _listed(only, ("real", *DAMAGE)), (real, limit), jobs):
        figures[title] = rows
        _report([recordings_table(title, rows)], figures, output, "recordings")


@app.command()
@opt.takes("l1", "plugins", "model", "device")
def alone(
    options: Options,
    voices: Annotated[list[str], typer.Argument(help="Such as kokoro:af_sarah.bin; 'model' is the model voice.")],
    per_type: Annotated[int, typer.Option(min=1, help="Minimal pairs for each error.")] = 4,
    output: Output = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the audio here, for the next run.")] = None,
) -> None:
    """Measure words said alone by synthetic voices: right ones with no mark, and a minimal partner marked."""
    from capl.lab.bench.made_cases import words_alone
    from capl.lab.bench.tables import table_of

    with TemporaryDirectory() as scratch:
        folder = cache or Path(scratch)
        bench = _bench(options, folder)
        figures = {voice: words_alone(bench, voice, per_type, folder / "words") for voice in voices}
    _report([table_of("Words alone, in synthetic voices", figures, list(figures[voices[0]]))], figures, output, "alone")


@app.command()
@opt.takes("model", "transcriber", "device")
def free(
    options: Options,
    data: Corpora,
    limit: Annotated[int, typer.Option(min=1, help="How many half-minutes of each corpus.")] = 40,
    output: Output = None,
    cache: opt.Cache = None,
    jobs: Jobs = 1,
) -> None:
    """Measure free speech, on read speech whose text is withheld."""
    from capl.lab.bench.free import CORPORA, FreeSpeechBench
    from capl.lab.bench.tables import Table
    from capl.lab.experiment.data import Data

    (corpora := Data(data)).require({"free": CORPORA})
    rows = list(FreeSpeechBench(options, corpora, cache, limit, jobs).figures())
    figures = {name: {"with the text": read, "without": free} for name, read, free in rows}
    _report([Table("Free speech", ("", "with the text", "without"), rows)], figures, output, "free")


@app.command()
@opt.takes("l1", "model", "encoding")
def speed(
    options: Options,
    corpus: Annotated[Path, typer.Argument(help="Any corpus.")],
    device: opt.Device = "cpu",
    limit: Annotated[
        int | None, typer.Option(min=1, help="Recordings to time: by default 250 on the CPU, and all elsewhere.")
    ] = None,
    scaling: Annotated[bool, typer.Option("--scaling", help="Also time long readings and larger batches.")] = False,
    peers: Annotated[bool, typer.Option("--peers", help="Also time pocketsphinx and the stock wav2vec2.")] = False,
    output: Output = None,
    sheet: opt.Sheet = None,
) -> None:
    """Measure a batch's throughput and memory, each step's share, and how a GPU's results differ from the CPU's."""
    from capl.corpus.readers import read_corpus
    from capl.lab.bench.speed import measure_speed

    recordings = read_corpus(corpus, options.encoding, sheet=sheet)
    limit = limit or (250 if device == "cpu" else len(recordings))
    _report(*measure_speed(recordings, replace(options, device=device), limit, scaling, peers), output, "speed")


@app.command()
def levels(
    counts: opt.Counts,
    ratings: opt.Ratings,
    output: Output = None,
    normalise: opt.Normalise = False,
    speaker: Annotated[str | None, typer.Option(help="The learner whose priority is drawn.")] = None,
    error: Annotated[str | None, typer.Option(help="The error whose sigmoid is drawn.")] = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
    sheet: opt.Sheet = None,
) -> None:
    """Correlate each variant of the level model with each rater, closed and leaving one speaker out."""
    from capl.lab.bench.levels import measure_levels
    from capl.lab.experiment.rated_counts import read_rated_counts
    from capl.packs.hooks import Plugins

    counted, rated = read_rated_counts(counts, ratings, Plugins(plugin or ()), encoding, sheet)
    _report(*measure_levels(counted, rated, normalise, output, speaker, error), output, "levels")


@app.command()
@opt.takes("l1", "plugins", "model", "words_model", "device", "encoding")
def words(
    options: Options,
    table: opt.Listeners,
    output: Output = None,
    folds: Annotated[int, typer.Option(min=2)] = 10,
    fit: Annotated[
        bool, typer.Option(help="Cross-validate the paper's models, besides measuring the loaded ones.")
    ] = True,
    proficiency: opt.Proficiency = None,
    cache: opt.Cache = None,
    sheet: opt.Sheet = None,
) -> None:
    """Measure the prediction of word intelligibility against listeners."""
    from capl.corpus.listeners import read_listeners
    from capl.lab.bench.words import bench_words
    from capl.lab.experiment.cached import CachedPipeline
    from capl.pipeline import Pipeline

    heard = read_listeners(table, True, options.encoding, proficiency, sheet)
    _report(*bench_words(heard, CachedPipeline(Pipeline(options), cache), folds if fit else None), output, "words")
