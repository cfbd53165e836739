"""`arena suite answers`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli import options
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import print_columns, printable

if TYPE_CHECKING:
    from arena.workspace import Workspace

_WIDTHS = {"prompt": 40, "answer": 40, "why": 80}


def answers(
    context: typer.Context,
    name: options.SuiteName,
    contestant: Annotated[str, typer.Argument(metavar="CONTESTANT", help="Whose figure it is.")],
    figure: Annotated[
        str,
        typer.Option(
            help="pass, better, worse, unvoted, failures, cut-off, p95, field:PATH, label:LABEL, "
            "recall:LABEL, precision:LABEL or confusion:LABEL. A rate gives the cases that lower it."
        ),
    ] = "pass",
    as_json: options.AsJson = False,
) -> None:
    """List the cases behind a figure, with their answers. You can then no longer review those blind.

    Example: arena suite answers tickets gpt-5-mini --figure recall:fraud
    """
    from arena.words import counted

    async def read(workspace: "Workspace") -> tuple[str, list[dict[str, Any]]]:
        suite = await workspace.suites.by_name(name)
        selected = await workspace.answers.behind(suite.id, contestant, figure)
        assert selected.wanted.behind
        return selected.wanted.behind.words, await workspace.answers.rows(suite.id, suite.owner_id, selected)

    words, rows = in_workspace(settings_of(context), read)
    numbers = list(dict.fromkeys(row["case"] for row in rows))
    if as_json:
        print(json.dumps({"cases": numbers, "answers": rows}))
        return
    print(printable(f"{counted(len(numbers), 'case')} where {words}."))
    if rows:
        why = "Why it fails" + " (model-labelled)" * any(row["checks_model_labelled"] for row in rows)
        print()
        print_columns(["Case", "Contestant", "Prompt", "Answer", why], list(map(_cells, rows)))


def _cells(row: dict[str, Any]) -> list[str]:
    from arena.words import excerpt

    calls = (
        f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False)})" for call in row["tool_calls"]
    )
    texts = {
        "prompt": row["prompt"],
        "answer": " ".join([row["answer"], *calls]),
        "why": row["error"] or row["check_reason"] or "",
    }
    shortened = (excerpt(" ".join(texts[key].split()), width) for key, width in _WIDTHS.items())
    return [str(row["case"]), row["contestant"], *shortened]
