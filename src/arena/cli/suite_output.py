"""What a suite shows, for the terminal and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from arena.atomic import replacing
from arena.deciding import Decision, words
from arena.deciding.ci_files import markdown_summary
from arena.deciding.tables import Block
from arena.leaderboard import Leaderboard, headline, summarise_board
from arena.suites import JudgeDiagnostics
from arena.terminal import in_paragraphs
from arena.workspace import Spent, spending_json


class Shown(NamedTuple):
    """Some sentences around a table, which smaller tables may follow."""

    above: Sequence[str]
    table: words.Table
    below: Sequence[Block]

    @classmethod
    def of(cls, decision: Decision) -> Self:
        return cls(*words.laid_out(decision))

    def print(self, document: dict[str, Any] | None, spent: Sequence[Spent] | None = None) -> None:
        """Prints the document as JSON if there is one, and otherwise the words."""
        if document is not None:
            print(json.dumps(document | ({} if spent is None else spending_json(spent))), flush=True)
            return
        print(in_paragraphs([*self.above, self.table, *self.below]), flush=True)

    def write_markdown(self, path: Path, title: str) -> None:
        with replacing(path) as file:
            file.write(markdown_summary(title, *self))


def one_verdict_json(decision: Decision) -> dict[str, Any]:
    """A decision on one candidate, with that one's verdict and votes at the top."""
    (candidate,) = decision.candidates
    votes = candidate.judge if candidate.decided_by == ["judge"] else candidate.people
    record = {name: getattr(votes, name, 0) for name in ("wins", "ties", "losses")}
    top = {"candidate": candidate.name, "verdict": candidate.verdict, **record}
    return (
        top
        | decision.model_dump(mode="json")
        | {"explanation": " ".join([decision.headline, *decision.sentences])}
    )


def judge_json(diagnostics: JudgeDiagnostics, board: Leaderboard, margin: float) -> dict[str, Any]:
    return {
        "judge": diagnostics.judge.name,
        "criteria": diagnostics.judge.criteria,
        "model_labelled": True,
        "votes": len(diagnostics.votes),
        "flipped": diagnostics.flipped,
        "unreadable": diagnostics.unreadable,
        "agreement": diagnostics.agreement and asdict(diagnostics.agreement),
        "warnings": diagnostics.warnings,
        "board": summarise_board(board, margin).model_dump(),
    }


def judge_lines(diagnostics: JudgeDiagnostics, board: Leaderboard, margin: float) -> list[str]:
    top = [headline(board, margin).sentence] if board.groups else []
    warnings = (f"Warning: {warning}" for warning in diagnostics.warnings)
    return [f"Judge: {diagnostics.judge.label}", *diagnostics.lines, *top, *warnings]
