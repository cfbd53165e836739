"""`arena suite history` and `arena suite diff`."""

import json
from shlex import join
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli import options
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import print_columns, printable, tell

if TYPE_CHECKING:
    from arena.deciding.diff import Diff
    from arena.suites.history import History
    from arena.workspace import Workspace

_WORDS_OF_A_DECISION = {"headline", "sentences", "notes", "method", "next_step"}
_CASES_OF_A_KIND = 3


def history(context: typer.Context, name: options.SuiteName, as_json: options.AsJson = False) -> None:
    """List a suite's decisions, newest first, and each version's pass rate and cost.

    Example: arena suite history support
    """

    async def read(workspace: "Workspace") -> "History":
        return await workspace.histories.of((await workspace.suites.by_name(name)).id)

    found = in_workspace(settings_of(context), read)
    if as_json:
        document = found.model_dump(mode="json", exclude={"decisions": {"__all__": _WORDS_OF_A_DECISION}})
        timed = [{"time": each.pop("decided_at"), **each} for each in document["decisions"]]
        print(json.dumps(document | {"decisions": timed}))
        return
    if found.decisions:
        print_columns(*found.decisions_table)
    else:
        tell("This suite has no recorded decision yet.")
    if found.versions:
        print()
        print_columns(*found.versions_table)


def diff(
    context: typer.Context,
    name: options.SuiteName,
    first: Annotated[
        str,
        typer.Argument(metavar="A", help="A contestant. Alone, it is compared with its previous version."),
    ],
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="The one to compare A with.")] = None,
    is_whole: Annotated[bool, typer.Option("--all", help="Show every changed case, in full.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Show what broke and what was fixed, from A to B. You can then no longer review those cases blind.

    Example: arena suite diff support reply
    """
    from arena.deciding.diff import diff_text
    from arena.workspace.history import changed_cases

    names = [first] if second is None else [first, second]

    def some_of_each(found: "Diff") -> list[int]:
        return [number for numbers in found.by_outcome.values() for number in numbers[:_CASES_OF_A_KIND]]

    async def read(workspace: "Workspace") -> "Diff":
        suite = await workspace.suites.by_name(name)
        chosen = changed_cases if is_whole or as_json else some_of_each
        return await workspace.histories.diff(suite.id, names, chosen, suite.owner_id)

    found = in_workspace(settings_of(context), read)
    if as_json:
        print(json.dumps(found.model_dump(mode="json")))
        return
    more = f"To see all {len(found.changed):,}: {join(['arena', 'suite', 'diff', name, *names, '--all'])}"
    print(printable(diff_text(found, more * (len(found.cases) < len(found.changed)), is_whole)))
