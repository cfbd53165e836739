"""`arena decide` and `arena suite check`."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli import options, suite_files
from arena.cli.leaderboard import Margin, Require
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import print_columns, printable, tell
from arena.errors import InvalidInputError

if TYPE_CHECKING:
    from arena.cli.batches import Spender
    from arena.suites import CaseFile, CheckReport, Suite, SuiteDecision
    from arena.workspace import Spent, Workspace


class By(StrEnum):
    checks = "checks"
    people = "people"
    judge = "judge"


Checks = Annotated[
    list[str] | None,
    typer.Option(
        "--check",
        metavar="CHECK",
        help="exact, contains, icontains, number, json, tool-call, schema, regex:PATTERN or rubric:TEXT, "
        "with not- before any. May be repeated, and replaces the suite's checks.",
    ),
]
ExpectedFrom = Annotated[
    str | None, typer.Option(metavar="CONTESTANT", help="Use its answers as the expected ones.")
]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write JUnit XML.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write Markdown.")]


def check(
    context: typer.Context,
    name: options.SuiteName,
    checks: Checks = None,
    expected_from: ExpectedFrom = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that grades a rubric.")
    ] = None,
    minimum: Annotated[
        float | None,
        typer.Option("--min", metavar="PERCENT", help="Exit with 4 unless a contestant has this pass rate."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="A B ...", help="Check only these contestants.")
    ] = None,
    junit: Junit = None,
    markdown: Markdown = None,
    max_cost: options.MaxCost = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    max_tokens: options.OutputLimitOption = None,
    concurrency: options.Concurrency = 4,
    allow_over_budget: options.AllowOverBudget = False,
    local: options.Local = False,
    local_model: options.LocalModels = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the stored answers, and show how many each contestant passes.

    Example: arena suite check support --check json --min 95
    """
    from arena.cli.batches import Spender
    from arena.suites import RunLimits
    from arena.suites.deciding import words
    from arena.workspace import CheckRequest

    async def work(workspace: "Workspace") -> int:
        spender, suite = Spender(workspace, dry_run, yes), await workspace.suites.by_name(name)
        if local or local_model:
            await spender.start_embedded()
        request = CheckRequest(
            suite_id=suite.id,
            checks=checks,
            expected_from=expected_from,
            judge=judge,
            limits=RunLimits(max_cost, max_tokens, allow_over_budget, concurrency),
            models=models or (),
            minimum=minimum,
        )
        report, spent = await workspace.decisions.check(request, spender)
        below = [*words.check_lines(report), *await workspace.suites.caveats(suite.id)]
        shown = _Shown([], words.check_table(report), below)
        await shown.write_files(workspace, suite, report, junit, markdown)
        shown.print({"suite": suite.name, **report.model_dump()} if as_json else None, spent)
        is_whole = not any(rate.not_run for rate in report.contestants)
        return _exit_code(spender, spent, is_whole, minimum is None or bool(report.choice))

    raise typer.Exit(in_workspace(settings_of(context), work, local_model or ()))


def decide(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SUITE_OR_FILE", help="A suite, or a file of cases.")],
    current: Annotated[
        str | None, typer.Option(metavar="X", help="What you use now.", autocompletion=options.complete_model)
    ] = None,
    candidates: Annotated[
        list[str] | None,
        typer.Option(metavar="A B ...", help="What might replace it.", autocompletion=options.complete_model),
    ] = None,
    by: Annotated[
        list[By] | None,
        typer.Option(help="Who must say yes. May be repeated. By default the checks, or else people."),
    ] = None,
    checks: Checks = None,
    expected_from: ExpectedFrom = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model that votes first, and grades a rubric.")
    ] = None,
    criteria: options.Criteria = "",
    margin: Margin = None,
    check_margin: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="How many points of pass rate may be lost: 5 unless given."),
    ] = None,
    not_blind: Annotated[
        bool, typer.Option("--not-blind", help="Also count votes by someone who has read the names.")
    ] = False,
    require: Require = None,
    junit: Junit = None,
    markdown: Markdown = None,
    column: suite_files.ColumnsOption = None,
    template: suite_files.Template = None,
    answers: suite_files.AnswersOption = None,
    sample: suite_files.Sample = None,
    logged_model: suite_files.LoggedModel = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask the models again.")] = False,
    max_cost: options.MaxCost = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    max_tokens: options.OutputLimitOption = None,
    concurrency: options.Concurrency = 4,
    allow_over_budget: options.AllowOverBudget = False,
    local: options.Local = False,
    local_model: options.LocalModels = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a candidate can replace what you use now.

    It shows the cost and asks before it spends. If you run it again, it carries on.

    Example: arena decide cases.csv --current gpt-5 --candidates gpt-5-mini
    """
    from arena.cli.batches import Spender
    from arena.cli.suite_output import where_to_vote
    from arena.suites import RunLimits, parse_checks
    from arena.suites.deciding import words
    from arena.workspace import DecideRequest

    parse_checks(checks or ())  # a mistyped one is refused before the file is stored
    path, reading = Path(source), (column, template, answers, sample, logged_model)
    if not (is_file := path.is_file()) and (
        any(reading) or path.suffix.lower() in (".csv", ".jsonl", ".xlsx")
    ):
        raise InvalidInputError(f'There is no file "{source}".')
    cases = suite_files.read_cases(path, *reading) if is_file else None

    async def work(workspace: "Workspace") -> int:
        spender, suite = Spender(workspace, dry_run, yes), await _suite_for(workspace, source, cases)
        if local or local_model:
            await spender.start_embedded()
        request = DecideRequest(
            suite_id=suite.id,
            checks=checks,
            expected_from=expected_from,
            judge=judge,
            limits=RunLimits(max_cost, max_tokens, allow_over_budget, concurrency),
            current=current,
            candidates=candidates or (),
            by=[criterion.value for criterion in by or ()],
            criteria=criteria,
            margin=margin,
            check_margin=check_margin,
            allows_named=not_blind,
            fresh=fresh,
        )
        decision, spent = await workspace.decisions.decide(request, spender)
        above = [decision.headline, " ".join(decision.sentences)]
        shown = _Shown(
            above, words.decision_table(decision), [*words.weakness_lines(decision), *decision.notes]
        )
        await shown.write_files(workspace, suite, decision, junit, markdown)
        shown.print(decision.model_dump() if as_json else None, spent)
        if (next_up := decision.candidate(decision.under_review)) and "people" in next_up.decided_by:
            tell(
                "To accept that, add --not-blind." if next_up.needs_other_voters else where_to_vote(suite.id)
            )
        return _exit_code(spender, spent, not decision.queue, require is None or bool(decision.choice))

    raise typer.Exit(in_workspace(settings_of(context), work, local_model or ()))


async def _suite_for(workspace: "Workspace", source: str, cases: "CaseFile | None") -> "Suite":
    if cases is None:
        return await workspace.suites.by_name(source)
    added = await workspace.suites.add_cases(Path(source).stem[:80], cases, mirror=True)
    tell("\n".join(suite_files.added_lines(cases, added)))
    return added.suite


class _Shown:
    """Some sentences around one table."""

    def __init__(
        self, above: Sequence[str], table: tuple[list[str], list[list[str]]], below: Sequence[str]
    ) -> None:
        self._above, self._table, self._below = above, table, below

    def print(self, document: dict[str, Any] | None, spent: Sequence["Spent"]) -> None:
        from arena.workspace import spending_json

        if document is not None:
            print(json.dumps(document | spending_json(spent)), flush=True)
            return
        _print_paragraph(self._above, after="\n")
        print_columns(*self._table)
        _print_paragraph(self._below, before="\n")

    async def write_files(
        self,
        workspace: "Workspace",
        suite: "Suite",
        result: "CheckReport | SuiteDecision",
        junit: Path | None,
        markdown: Path | None,
    ) -> None:
        from arena.atomic import replacing
        from arena.suites import markdown_summary

        if junit:
            with replacing(junit) as file:
                file.write(await workspace.decisions.junit(suite, suite.owner_id, result))
        if markdown:
            with replacing(markdown) as file:
                file.write(markdown_summary(suite.name, self._above, self._table, self._below))


def _print_paragraph(lines: Iterable[str], before: str = "", after: str = "") -> None:
    if text := "\n".join(filter(None, lines)):
        print(printable(before + text + after), flush=True)


def _exit_code(spender: "Spender", spent: Sequence["Spent"], is_whole: bool, passes_gate: bool) -> int:
    """An empty answer is a result like any other, so a failed call counts only if something is missing."""
    ended = (step.progress for step in spent if not (is_whole and step.ran_to_its_end))
    return spender.exit_code(*ended) or (0 if passes_gate else options.GATE_NOT_PASSED)
