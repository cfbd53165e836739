"""`arena import`, `arena imports` and `arena export`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import printable, tell
from arena.cli.users import name_database
from arena.errors import InvalidInputError

if TYPE_CHECKING:
    from arena.exchange import ImportReport, PastImport
    from arena.workspace import Workspace

Team = Annotated[bool, typer.Option("--team", help="Use the team's database.")]

imports = typer.Typer(help="List imports, and undo one.", no_args_is_help=True)


def import_(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A file, or an LLM Council Arena folder.")],
    mappings: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="NAME=MODEL", help="Tie a name in the file to a model. May be repeated."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="ROLE=NAME", help="The column for model_a, model_b, winner, prompt and so on."
        ),
    ] = None,
    model_labelled: Annotated[
        bool, typer.Option("--model-labelled", help="A model cast these votes, not people.")
    ] = False,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Import into the team's database, as this person's.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before restoring a backup.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import votes or a backup.

    It reads vote files (CSV, .xlsx or JSON), LLM Council Arena's files, Open WebUI's feedback export and
    Arena's own exports. It stores everything or nothing, and skips the votes that it has already. In a
    terminal it says what a backup will add, and asks first.

    Example: arena import votes.csv --map "GPT 4=openai/gpt-4"
    """

    asks = not yes and sys.stdin.isatty() and sys.stderr.isatty()

    async def run(workspace: "Workspace") -> "ImportReport":
        from arena.accounts import LOCAL_PERSON

        owner = LOCAL_PERSON
        if user is not None:
            name_database(workspace.settings)
            owner = await workspace.accounts.person_named(user)
        tell(f"Reading {path}")
        take = partial(
            workspace.importer.run,
            path,
            user_id=owner.id,
            mappings=mappings or (),
            columns=columns or (),
            model_labelled=model_labelled,
        )
        with _progress() as progress:
            report = await take(progress=progress, preview_backup=asks)
        if not report.is_preview:
            return report
        await _confirm_restore(report)
        with _progress() as progress:
            return await take(progress=progress)

    report = in_workspace(settings_of(context, team=user is not None), run)
    if as_json:
        tell("\n".join(report.lines()))
        counts = {"imported": report.imported, "skipped": report.skipped, "updated": report.updated}
        counts |= {"threads": report.threads, "suites": report.suites}
        print(json.dumps({**counts, "reasons": report.counts, "id": report.import_id}))
    else:
        print(printable("\n".join(report.lines())))


async def _confirm_restore(preview: "ImportReport") -> None:
    from arena.cli.ballots import read_line

    tell("\n".join(preview.lines()))
    print("A restore cannot be undone. Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if (await read_line(sys.stdin.fileno())).strip().lower() not in ("y", "yes"):
        raise InvalidInputError("Nothing was restored.")


@imports.command("list")
def list_imports(context: typer.Context, team: Team = False, as_json: AsJson = False) -> None:
    """List what was imported, newest first.

    Example: arena imports list --json
    """
    found = in_workspace(settings_of(context, team=team), lambda workspace: workspace.importer.past())
    if as_json:
        print(json.dumps({"imports": [_import_json(past) for past in found]}))
        return
    lines = (
        f"{past.id}  {past.imported_at:%Y-%m-%d %H:%M} UTC  {past.name}: {past.in_words}" for past in found
    )
    print(printable("\n".join(lines)) or "There are no imports. Make one with: arena import FILE")


@imports.command()
def remove(
    context: typer.Context,
    import_id: Annotated[str, typer.Argument(metavar="ID", help="From `arena imports list`.")],
    team: Team = False,
    as_json: AsJson = False,
) -> None:
    """Undo an import: delete the votes and threads that it added, and take off a label that it put on others.

    Example: arena imports remove 3f9a01c2
    """
    past = in_workspace(
        settings_of(context, team=team), lambda workspace: workspace.importer.remove(import_id)
    )
    print(json.dumps(_import_json(past)) if as_json else printable(past.removal))


def _import_json(past: "PastImport") -> dict[str, object]:
    return vars(past) | {"imported_at": past.imported_at.isoformat()}


def export(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The file to write; for council, a folder to add to.")],
    wanted: Annotated[
        Literal["jsonl", "csv", "council"] | None,
        typer.Option("--format", case_sensitive=False, help="By default csv for a .csv file, else jsonl."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a backup, or the votes.

    jsonl is a full backup, and holds the names behind hidden turns. csv is for a spreadsheet or arena-rank.
    council is LLM Council Arena's data folder.

    Example: arena export backup.jsonl
    """
    done = in_workspace(settings_of(context), lambda workspace: workspace.export(path, wanted))
    if as_json:
        tell(done.summary)
        print(json.dumps({"exported": done.votes, "format": done.format, "path": str(path)}))
    else:
        print(printable(done.summary))


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A terminal gets a bar; a log gets a line for each tenth."""
    from rich.console import Console
    from rich.progress import Progress

    console, told = Console(stderr=True), {0}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing", total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            tenth = done * 10 // max(total, 1)
            if tenth not in told and not console.is_terminal:
                told.add(tenth)
                tell(f"Storing: {tenth * 10}%")

        yield advance
