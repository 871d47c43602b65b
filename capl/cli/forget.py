"""`capl forget`."""

from pathlib import Path
from typing import Annotated

import typer


def forget(
    name: Annotated[str, typer.Argument(help="Their email address or id on the roster, or their name.")],
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="Batch, report and export folders, or a folder that holds them."),
    ],
) -> None:
    """Take a speaker out of capl's folders for good, and name the files that only you may delete."""
    from capl.core.progress import say
    from capl.forget.run import forget

    outcome = forget(name, folders)
    for folder, counts in outcome.removed.items():
        say(f"Removed from {folder}: {', '.join(f'{kind} ({count})' for kind, count in counts.items())}.")
    if outcome.left:
        say("capl may not change these files. Delete them yourself, or take the speaker out of them:")
    for path, what in outcome.left.items():
        say(f"  {path}: {what}")
    for note in outcome.notes:
        say(note)
