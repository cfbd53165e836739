"""The flags that steer how a file becomes cases, and the account of what it held."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import read_prompt

if TYPE_CHECKING:
    from arena.suites import Added, CaseFile

ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="The column for prompt, system, category, expected, image, file or conversation. Repeatable.",
    ),
]
Template = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="Build the prompt from columns: '{{context}} {{question}}'."),
]
AnswersOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN[=NAME]", help="A column of answers that were made elsewhere. May be repeated."
    ),
]
Sample = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=5000, help="Take N cases at random, the same each time.")
]
LoggedModel = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Of a log, take only the rows that this model answered.")
]
FilesFrom = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Also read the files that it names below this folder."),
]


def read_cases(
    file: Path,
    column: Sequence[str] | None = None,
    template: str | None = None,
    answers: Sequence[str] | None = None,
    sample: int | None = None,
    logged_model: str | None = None,
    files_from: Path | None = None,
) -> "CaseFile":
    from arena import suites

    options = suites.ReadOptions.typed(
        column, template, answers, sample, logged_model, Path.cwd(), files_from
    )
    if file == Path("-"):
        return suites.read_pasted(read_prompt("-"), options)
    return suites.read_file(file, options)


def added_json(found: "CaseFile", added: "Added") -> dict[str, Any]:
    return {
        "suite": added.suite.name,
        "added": added.added,
        "skipped": added.repeated,
        "prompts": added.suite.prompts,
        "used": dict(found.used),
        "ignored": list(found.ignored),
        "answers": dict(added.answers),
        "notes": [*found.notes, *added.notes],
    }
