"""`arena audition`."""

import json
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli import options
from arena.cli.leaderboard import Margin, points_of
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import printable

if TYPE_CHECKING:
    from arena.workspace import Workspace


def audition(
    context: typer.Context,
    model: Annotated[str, typer.Argument(metavar="MODEL", autocompletion=options.complete_model)],
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The suite. By default, the one used last.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Its rival. By default, the suite's leader.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Also get this model's verdict, within the same cap.")
    ] = None,
    criteria: options.Criteria = "",
    max_cost: options.MaxCost = Decimal(1),
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    margin: Margin = None,
    concurrency: options.Concurrency = 4,
    allow_over_budget: options.AllowOverBudget = False,
    local: options.Local = False,
    local_model: options.LocalModels = None,
    as_json: options.AsJson = False,
) -> None:
    """Try a new model against the leader's stored answers.

    You pay only for the new model. Vote on the comparisons, then run this again for the verdict.

    Example: arena audition gpt-5-mini --suite support --max-cost 1
    """

    from arena.cli.batches import Spender
    from arena.cli.suite_output import audition_json, audition_lines
    from arena.store import LOCAL_USER
    from arena.suites import RunLimits
    from arena.workspace import AuditionRequest, spending_json

    points, limits = points_of(margin), RunLimits(max_cost, None, allow_over_budget, concurrency)

    async def work(workspace: "Workspace") -> int:
        # An audition always has a cap, so a script need not say --yes.
        spender, directory = Spender(workspace, dry_run, yes or not sys.stdin.isatty()), workspace.directory
        chosen = await workspace.suites.to_audition_on(suite)
        if local or local_model:
            await spender.start_embedded()
        candidate, judge_model = await directory.find(model), await directory.find(judge) if judge else None
        request = AuditionRequest(
            chosen, LOCAL_USER, candidate, limits, points, against, judge_model, criteria, dry_run
        )
        answered, judged, results, by_judge = await workspace.decisions.audition(request, spender)
        if as_json:
            document = {"suite": chosen.name, **spending_json([answered], judged)}
            print(
                json.dumps(document | (audition_json(results, by_judge, points) if results else {})),
                flush=True,
            )
        elif results:
            print(printable("\n".join(audition_lines(results, by_judge))), flush=True)
        return spender.exit_code(answered.progress, judged)

    raise typer.Exit(in_workspace(settings_of(context), work, local_model or ()))
