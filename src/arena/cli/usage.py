"""`arena stats` and `arena history`."""

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import tell

if TYPE_CHECKING:
    from arena.usage import CallRecord, ModelSpend, Spend, Spending

_DAYS_SHOWN = 14
_TITLE_LENGTH = 40


def stats(
    context: typer.Context,
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Only the last so many days.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the spending by contestant and by UTC day.

    Example: arena stats --days 7
    """
    from arena.money import dollars
    from arena.store import now
    from arena.usage import Spend

    settings, today = settings_of(context), now().date()
    since = today - timedelta(days - 1) if days else None
    spent = in_workspace(settings, lambda workspace: workspace.usage.spending(None, since))
    if as_json:
        document = {
            **_spend_json(spent.total),
            "daily_budget_usd": float(settings.budget.daily_usd),
            "by_day": [{"day": str(day), **_spend_json(spend)} for day, spend in spent.by_day.items()],
            "by_model": [_model_json(usage) for usage in spent.by_model],
            "hidden": spent.hidden and _spend_json(spent.hidden),
        }
        return print(json.dumps(document), flush=True)
    if spent.by_day:
        _print_tables(spent, days or _DAYS_SHOWN)
    return print(
        f"Total: {_calls_and_cost(spent.total)}. "
        f"Today: {spent.by_day.get(today, Spend()).in_words} of {dollars(settings.budget.daily_usd)}.",
        flush=True,
    )


def history(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="Calls on a page.")] = 20,
    page: Annotated[int, typer.Option(min=1, max=1_000_000, help="1 is the newest.")] = 1,
    as_json: AsJson = False,
) -> None:
    """List the calls to models, newest first.

    Example: arena history --limit 50
    """

    found, hidden = in_workspace(settings_of(context), lambda workspace: workspace.usage.history(limit, page))
    if as_json:
        calls = [_call_json(call) for call in found.calls]
        document = {"calls": calls, "has_more": found.has_more, "hidden": hidden and _spend_json(hidden)}
        print(json.dumps(document), flush=True)
        return
    if found.calls:
        _print_calls(found.calls)
    else:
        tell("No calls to list.")
    if hidden:
        tell(f"Not listed until their reveal, or because they answer a suite: {_calls_and_cost(hidden)}.")
    if found.has_more:
        tell(f"There are older calls: --page {page + 1}")


def _calls_and_cost(spend: "Spend") -> str:
    return f"{spend.calls:,} call{'' if spend.calls == 1 else 's'}, {spend.in_words}"


def _print_tables(spent: "Spending", most_days: int) -> None:
    from arena.cli.terminal import count, print_columns

    rows = [
        [
            usage.contestant.full_id,
            *map(count, (usage.spend.calls, usage.failures, usage.input_tokens, usage.output_tokens)),
            usage.spend.in_words,
        ]
        for usage in spent.by_model
    ]
    if spent.hidden:
        rows.append(
            ["(hidden until the reveal)", count(spent.hidden.calls), "", "", "", spent.hidden.in_words]
        )
    print_columns(["Model", "Calls", "Failed", "Tokens in", "Tokens out", "Cost"], rows, range(1, 6))
    print()
    days = [[str(day), count(spend.calls), spend.in_words] for day, spend in spent.by_day.items()]
    print_columns(["Day (UTC)", "Calls", "Cost"], days[-most_days:], (1, 2))
    print()


def _print_calls(calls: list["CallRecord"]) -> None:
    from arena.cli.terminal import count, print_columns

    def cut(title: str) -> str:
        return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1] + "…"

    rows = [
        [
            f"{call.created_at:%Y-%m-%d %H:%M}",
            call.contestant.short_id,
            call.source,
            call.status,
            count(call.metrics.input_tokens),
            count(call.metrics.output_tokens),
            "-" if call.metrics.duration_ms is None else f"{call.metrics.duration_ms / 1000:.1f} s",
            call.spend.in_words,
            cut(call.title or "(not stored)"),
        ]
        for call in calls
    ]
    header = ["When (UTC)", "Model", "From", "Status", "In", "Out", "Time", "Cost", "Thread"]
    print_columns(header, rows, range(4, 8))


def _spend_json(spend: "Spend") -> dict[str, Any]:
    return {"calls": spend.calls, "cost_usd": float(spend.cost), "cost_is_bound": spend.is_bound}


def _model_json(usage: "ModelSpend") -> dict[str, Any]:
    return {
        "model": usage.contestant.short_id,
        "provider": usage.contestant.provider,
        **_spend_json(usage.spend),
        "failures": usage.failures,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
    }


def _call_json(call: "CallRecord") -> dict[str, Any]:
    from arena.cli.results import metrics_json

    return {
        "created_at": call.created_at.isoformat(timespec="seconds"),
        "model": call.contestant.short_id,
        "provider": call.contestant.provider,
        "source": call.source,
        "status": call.status,
        "error_code": call.error_code,
        **metrics_json(call.metrics),
        "thread_id": call.thread_id,
        "title": call.title,
    }
