"""What a suite's votes show, for the terminal and as JSON."""

from dataclasses import asdict
from typing import Any

from arena.leaderboard import headline, summarise_board, summarise_switch
from arena.leaderboard.words import counted
from arena.suites import BoardResult, JudgeDiagnostics, SuiteResults


def result_json(result: BoardResult, margin: float) -> dict[str, Any]:
    switch = result.switch and summarise_switch(result.board, result.switch).model_dump()
    return {"board": summarise_board(result.board, margin).model_dump(), "switch": switch}


def judge_json(diagnostics: JudgeDiagnostics, result: BoardResult, margin: float) -> dict[str, Any]:
    return {
        "judge": diagnostics.judge.name,
        "criteria": diagnostics.judge.criteria,
        "model_labelled": True,
        "votes": len(diagnostics.votes),
        "flipped": diagnostics.flipped,
        "unreadable": diagnostics.unreadable,
        "agreement": diagnostics.agreement and asdict(diagnostics.agreement),
        "warnings": diagnostics.warnings,
        **result_json(result, margin),
    }


def judge_lines(diagnostics: JudgeDiagnostics, result: BoardResult, margin: float) -> list[str]:
    top = [headline(result.board, margin).sentence] if result.board.groups else []
    warnings = (f"Warning: {warning}" for warning in diagnostics.warnings)
    return [f"Judge: {diagnostics.judge.name}", *diagnostics.lines, *top, *warnings]


def switch_lines(result: BoardResult) -> list[str]:
    switch = result.switch
    if switch is None:
        return ["Undecided. One of the two has no answer yet."]
    return [f"{switch.verdict.answer.capitalize()}. {switch.sentence}", *switch.evidence, switch.money]


def waiting_lines(results: SuiteResults) -> list[str]:
    waiting = sum(results.waiting.values())
    return [f"Not counted yet: {counted(waiting, 'vote')} in reviews that are still open."] * bool(waiting)


def where_to_vote(suite_id: str) -> str:
    return f"To vote, run `arena serve` and open /suites/{suite_id}/review."


def audition_json(
    results: SuiteResults, by_judge: tuple[JudgeDiagnostics, BoardResult] | None, margin: float
) -> dict[str, Any]:
    board, switch = results.people.board, results.people.switch
    verdict = summarise_switch(board, switch).model_dump() if switch else {"verdict": "undecided"}
    return {**verdict, "judge": by_judge and judge_json(*by_judge, margin)}


def audition_lines(results: SuiteResults, by_judge: tuple[JudgeDiagnostics, BoardResult] | None) -> list[str]:
    lines, switch = [], results.people.switch
    if by_judge:
        diagnostics, result = by_judge
        warnings = (f"Warning: {warning}" for warning in diagnostics.warnings)
        lines += [
            f"Model-labelled, by {diagnostics.judge.name}:",
            *switch_lines(result),
            *diagnostics.lines,
            *warnings,
        ]
        lines += ["", "By people's blind votes:"]
    lines += [*switch_lines(results.people), *waiting_lines(results)]
    if switch and switch.verdict.answer == "undecided":
        lines.append(f"The comparisons are queued. {where_to_vote(results.suite.id)}")
    return lines
