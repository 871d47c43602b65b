"""Runs the detection benchmarks on the sources that the user names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from capl.audio.augment import cut_to_8_khz
from capl.core.errors import CaplError, did_you_mean
from capl.core.files import refuse_overwrite
from capl.core.names import name_key
from capl.core.options import DEFAULT_ACCENT, Options
from capl.core.progress import say
from capl.corpus.cases import Case, labelled_cases, swapped_cases, transcribed_case
from capl.corpus.l2arctic import read_l2_arctic
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.corpus.tables import column_name, write_csv
from capl.corpus.transcribed import Transcribed, read_transcribed
from capl.lab.bench.detection import detection_table, figures_by_labels, plot_detection
from capl.lab.bench.habits import habit_figures
from capl.lab.bench.made_cases import moved_reference_cases, speak_twins, spoken_stress_cases
from capl.lab.bench.running import Bench
from capl.lab.bench.tables import Report
from capl.lab.bench.transcribed import (
    by_group,
    mistakes,
    pack_figures,
    pack_table,
    transcribed_figures,
    transcribed_tables,
)
from capl.packs.hooks import Plugins
from capl.packs.pack import STRESS
from capl.packs.sites import SiteFinder
from capl.pipeline import Pipeline
from capl.text.dictionary import Dictionary

_DEFAULT_CORPUS = "speakers.csv"
_MOVED_STRESS, _SPOKEN_STRESS = _STRESS_SOURCES = ("moved-stress", "synthetic-stress")


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The arguments of `capl bench detection`."""

    table: Path | None = None
    transcribed: Path | None = None  # the labels of `table`, which then needs none of its own
    l2arctic: Path | None = None
    split: str = "all"  # of L2-ARCTIC
    native: Path | None = None
    swapped: Path | None = None
    voice: str | None = None
    texts: Path | None = None
    per_type: int = 50
    types: str | None = None
    sheet: str | None = None
    work: Path | None = None  # of the recipe, to cross-fit `transcribed`
    where: Sequence[str] | None = None  # such as "l1=korean"
    packs: tuple[str, str] | None = None  # to compare

    def wants(self, recording: Recording, l1: str = "") -> bool:
        """It must fit every column that `where` names, and one of the values given for that column."""
        cells = {column_name(column): cell for column, cell in recording.columns.items()}
        cells |= {"id": recording.id, "speaker": recording.speaker or "", "l1": l1 or recording.l1 or ""}
        wanted = [(column_name(column), value) for column, _, value in (own.partition("=") for own in self.where or ())]
        fitting = {column for column, value in wanted if name_key(cells.get(column, "")) == name_key(value)}
        return fitting == {column for column, _ in wanted}


def measure_detection(
    sources: Sources, options: Options, cache: Path | None = None, output: Path | None = None, jobs: int = 1
) -> Report:
    """With an `output` folder, it also writes the plots and the list of mistakes."""
    if not any((sources.table, sources.transcribed, sources.l2arctic, sources.native, sources.swapped, sources.voice)):
        raise CaplError("give something to measure: a table, --transcribed, --l2arctic, --native, --swapped or --voice")
    if sources.packs and not (sources.transcribed or sources.l2arctic):
        raise CaplError("each pack has its own error types, so --packs needs phones: give --transcribed or --l2arctic")
    figures: dict[str, dict] = {}
    transcribed = _transcribed(sources, options.encoding, output)
    options = _under_own_accent(options, transcribed)
    with TemporaryDirectory() as scratch:
        hears_twice = sources.swapped or sources.l2arctic or sources.packs
        bench = Bench(options, cache or (Path(scratch) if hears_twice else None), jobs)
        packs = _two_packs(bench.pipeline, sources.packs) if sources.packs else []
        types = _chosen_types(bench.pipeline, sources.types)
        if sources.work:
            bench.cross_fit(transcribed, sources.work)
        arctic = read_l2_arctic(sources.l2arctic, Dictionary(), sources.split) if sources.l2arctic else []
        transcribed = [item for item in transcribed if sources.wants(item.recording, item.l1)]
        arctic = [item for item in arctic if sources.wants(item.recording, item.l1)]
        cases = _cases(bench.pipeline, sources, arctic, types, (output or Path(scratch)) / "synthetic")
        if sources.where and not (transcribed or any(cases.values())):
            raise CaplError(f"no recording has {' and '.join(sources.where)}; give COLUMN=VALUE as the corpus has it")
        for name, own in cases.items():
            results = bench.results([case.recording for case in own])
            figures |= figures_by_labels(name, own, results, [STRESS] if name in _STRESS_SOURCES else types)
        tables = [detection_table(name, own) for name, own in figures.items()]
        if output:
            for name, found in figures.items():
                plot_detection(name, found, output)
        for name, items in (("l2-arctic-phones", arctic), ("transcribed", transcribed)):
            if items:
                figures[name] = _measure_transcribed(bench, items, output and output / f"{name}-mistakes.csv")
                tables += transcribed_tables(figures[name])
            if items and packs:
                under_each = (bench.run([replace(item, l1=l1) for item in items]) for l1 in packs)
                figures[f"{name}-packs"] = pack_figures(packs, *under_each)
                tables.append(pack_table(figures[f"{name}-packs"]))
    return tables, figures


def _under_own_accent(options: Options, items: Sequence[Transcribed]) -> Options:
    """A review's labels hold for the accent that its batch had, which its table names."""
    accents = {item.recording.columns.get("accent", "") for item in items}
    if options.accent != DEFAULT_ACCENT or len(accents) != 1 or not accents <= Plugins(options.plugins).accents.keys():
        return options
    return replace(options, accent=accents.pop())


def _two_packs(pipeline: Pipeline, names: Sequence[str]) -> list[str]:
    codes = [pipeline.plugins.pack(name).l1 for name in names]
    if len(pipeline.plugins.packs.keys() & codes) < 2:
        raise CaplError("--packs takes two different packs, such as: --packs none ko")
    return codes


def _chosen_types(pipeline: Pipeline, listed: str | None) -> list[str]:
    sounds = [error.type for error in pipeline.pack.errors]
    known = [*sounds, STRESS]
    chosen = [name.strip() for name in listed.split(",")] if listed else sounds
    if unknown := [name for name in chosen if name not in known]:
        raise CaplError(f"the pack has no error {unknown[0]!r}; {did_you_mean(unknown[0], known)}")
    return chosen


def _cases(
    pipeline: Pipeline, sources: Sources, arctic: Sequence[Transcribed], types: Sequence[str], folder: Path
) -> dict[str, list[Case]]:
    finder = SiteFinder([error for error in pipeline.pack.errors if error.type in types])
    dictionary, encoding = pipeline.dictionary, pipeline.options.encoding
    cases = {}
    if sources.table and not sources.transcribed:
        labelled = labelled_cases(sources.table, pipeline.finder, encoding, dictionary, sources.sheet)
        cases["labelled"] = [case for case in labelled if sources.wants(case.recording)]
        if not any(case.is_whole for case in cases["labelled"]):
            say("only the labelled sites count; where a row lists every error, say yes in a column named complete")
    if arctic:
        cases["l2-arctic"] = [transcribed_case(item, pipeline.finder, dictionary) for item in arctic]
    if sources.native:
        natives = read_corpus(sources.native, encoding, sheet=sources.sheet)
        cases["native"] = [Case(recording) for recording in natives if sources.wants(recording)]
    if sources.swapped:
        natives = list(filter(sources.wants, read_corpus(sources.swapped, encoding, sheet=sources.sheet)))
        if finder.errors:
            cases["swapped"] = swapped_cases(natives, finder, dictionary, sources.per_type)
        if STRESS in types:
            cases[_MOVED_STRESS] = moved_reference_cases(natives, dictionary, sources.per_type)
    if sources.voice:
        prompts = _prompts(pipeline, sources.texts, sources.sheet)
        if finder.errors:
            cases["synthetic"] = speak_twins(sources.voice, prompts, finder, sources.per_type, folder)
        if STRESS in types:
            cases[_SPOKEN_STRESS] = spoken_stress_cases(sources.voice, prompts, dictionary, sources.per_type, folder)
    return cases


def _prompts(pipeline: Pipeline, texts: Path | None, sheet: str | None) -> list[str]:
    if texts:
        return [recording.text for recording in read_corpus(texts, pipeline.options.encoding, sheet=sheet)]
    if not pipeline.pack.passage:
        raise CaplError("this pack has no passage to speak; give --texts")
    return [pipeline.pack.passage]


def _transcribed(sources: Sources, encoding: str, output: Path | None) -> list[Transcribed]:
    if not (labels := sources.transcribed):
        return []
    corpus = sources.table or labels.with_name(_DEFAULT_CORPUS)
    if not corpus.exists():
        raise CaplError(f"there is no {corpus}; name the corpus: capl bench detection CORPUS --transcribed {labels}")
    refuse_overwrite([output and output / "transcribed-mistakes.csv"], [labels, corpus])
    return read_transcribed(corpus, labels, Dictionary(), encoding, sources.sheet)


def _measure_transcribed(bench: Bench, items: Sequence[Transcribed], mistakes_file: Path | None) -> dict:
    outcomes, natives = bench.run(items), [item for item in items if item.is_us_native]
    (narrow,) = bench.run_under(natives, [lambda item: cut_to_8_khz(item.recording.load())])
    if mistakes_file:
        write_csv(mistakes_file, mistakes(by_group(outcomes, narrow)))
    return transcribed_figures(outcomes, narrow) | {"habits": habit_figures(outcomes, bench.pipeline)}
