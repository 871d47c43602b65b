"""`capl plugins`: list, check and draft packs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.bench import show
from capl.cli.common import emit, group, show_table
from capl.core.errors import CaplError
from capl.core.options import Options

app = group("List the packs, accents and other plugins, check a pack, or draft one.", needs_command=False)


@app.callback(invoke_without_command=True)
def list_plugins(context: typer.Context, plugin: opt.PluginFiles = None) -> None:
    if context.invoked_subcommand:
        return
    plugins = opt.load_plugins(plugin)
    for l1, pack in plugins.packs.items():
        rows = [(error.type, error.title, plugins.origins[f"error {error.type}"]) for error in pack.errors]
        show_table(f"{l1}: {pack.name}, from {plugins.origins[f'pack {l1}']}", ("Error", "Title", "From"), rows)
    accents = [(code, accent.name, plugins.origins[f"accent {code}"]) for code, accent in plugins.accents.items()]
    show_table("Accents", ("Code", "Name", "From"), accents)
    for kind, title, names in (
        ("extractor", "Feature extractors", plugins.extractors),
        ("analysis", "Analyses", plugins.analysers),
        ("layout", "Corpus layouts", plugins.layouts),
        ("format", "Output formats", plugins.formats),
    ):
        if names:
            show_table(title, ("Name", "From"), [(name, plugins.origins[f"{kind} {name}"]) for name in names])


@app.command()
@opt.takes("accent", "model", "device", "encoding")
def check(
    options: Options,
    pack: Annotated[str, typer.Argument(help="A pack's file, or the code of an installed one.")],
    native: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Native speech, to measure false alarms and recall.")
    ] = None,
    per_type: Annotated[int, typer.Option(min=1, help="Swapped prompts for each error.")] = 50,
) -> None:
    """Validate a pack, show what each rule does, and warn of likely mistakes."""
    from capl.packs.check import check_pack

    files = (Path(pack),) if Path(pack).suffix or Path(pack).is_file() else ()
    plugins = opt.load_plugins(files)
    own = [
        l1 for l1, p in plugins.packs.items() for e in p.errors if plugins.origins[f"error {e.type}"] == str(Path(pack))
    ]
    if files and not own:
        raise CaplError(f"{pack} defines no errors")
    l1 = ",".join(own) if files else pack
    checks = check_pack(plugins.pack(l1), plugins.accent(options.accent))
    for rule in checks:
        lines = [
            f"{rule.type}: {rule.rule}",
            *(f"    {word}: {before}  ->  {after}" for word, before, after in rule.examples),
        ]
        emit("\n".join([*lines, *(f"    warning: {warning}" for warning in rule.warnings)]) + "\n")
    emit(f"\n{pack} is valid: {len(checks)} rules, {sum(len(rule.warnings) for rule in checks)} warnings\n\n")
    if native:
        from capl.lab.bench.sources import Sources, measure_detection

        options = replace(options, l1=l1, plugins=files)
        show(measure_detection(Sources(native=native, swapped=native, per_type=per_type), options)[0])


@app.command()
def suggest(
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A folder written by 'capl batch'; with --transcribed, a corpus.")
    ],
    output: opt.OutputFile = None,
    l1: Annotated[str, typer.Option("--l1", metavar="CODE", help="The code to give the draft.")] = "draft",
    limit: Annotated[int, typer.Option(min=1, help="The most errors to draft.")] = 20,
    native: Annotated[
        Path | None,
        typer.Option("--native", "--baseline", metavar="DIR", help="A batch of native speech, as the baseline."),
    ] = None,
    transcribed: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Draft from the phones that were said, with no audio.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --transcribed: only the speakers with this l1.")
    ] = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Find the errors that a group of learners often makes, and write them as a draft pack."""
    from capl.core.stored import results_with_sites
    from capl.lab.drafting.sample import heard_sample, read_transcribed_sample
    from capl.lab.drafting.suggest import draft_pack
    from capl.lab.drafting.suggest import suggest as find_errors
    from capl.packs.pack import check_name

    check_name(l1)
    if output and output.exists():
        raise CaplError(f"{output} exists and may hold your edits; choose another name or remove it")
    if transcribed and native:
        raise CaplError("--native takes off the recognizer's slips, and transcriptions have none; leave it out")
    if language and not transcribed:
        raise CaplError("--language needs --transcribed; for a batch, assess that language's speakers alone")
    if transcribed:
        learners = read_transcribed_sample(source, transcribed, language, encoding)
    else:
        learners = heard_sample(results_with_sites(source))
    found = find_errors(learners, limit, heard_sample(results_with_sites(native)) if native else None)
    if not found:
        raise CaplError(f"no unnamed error in {source} is frequent enough to suggest; assess more speech")
    emit(draft_pack(found, l1, bool(transcribed)), output)
    if output:
        rows = [
            (s.title, round(s.count), s.sites, s.rate, s.native_rate, s.speakers, ", ".join(s.words)) for s in found
        ]
        show_table(f"Drafted in {output}", ("Error", "Count", "Sites", "Rate", "Natives", "Speakers", "Words"), rows)
