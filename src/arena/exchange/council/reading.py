"""Reads the Council's rounds, in any revision of its files and whatever a crash left of them."""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC
from decimal import Decimal
from importlib.resources.abc import Traversable
from pathlib import PurePath
from typing import Any

from arena.calls import Metrics
from arena.errors import InvalidInputError
from arena.exchange.council.records import (
    META,
    VOTES_ARRAY,
    VOTES_LINES,
    MetaFile,
    Panel,
    PanelsFile,
    RoundFile,
    VoteFile,
    VoteRecord,
    key_of,
    session_folders,
)
from arena.exchange.foreign import ForeignRecord, typed
from arena.exchange.incoming import (
    ImportReport,
    Incoming,
    IncomingAnswer,
    IncomingPlacings,
    ParsedImport,
    count_of,
)
from arena.tabular import json_records, read_text

_KIND = "LLM Council Arena's files"
_RECORD_START = '{"timestamp"'
_FINISHES = {None: None, "length": "length", "content_filter": "refusal", "refusal": "refusal"}


def is_vote_record(record: dict[str, Any]) -> bool:
    return "round_id" in record and "ranking" in record and "winner" not in record


def record_on(line: str) -> dict[str, Any] | None:
    """A line that a crash cut short has no end, so the next record may follow it on the same line."""
    for start in (0, line.rfind(_RECORD_START)):
        try:
            record = json.loads(line[start:])
        except (ValueError, RecursionError):
            continue
        return record if isinstance(record, dict) else None
    return None


def read_votes_file(name: str, text: str) -> ParsedImport:
    reading = ParsedImport(ImportReport(_KIND), is_council=True)
    for vote in {
        vote_record.round_id: vote_record for vote_record in _votes_in(name, text, reading.report)
    }.values():
        _add(reading, vote, (), {})
    reading.report.notes.append(
        "The votes file holds no answers and does not say which failed. Importing its folder adds both."
    )
    return reading


def read_folder(root: Traversable) -> ParsedImport:
    reading = ParsedImport(ImportReport(_KIND), is_council=True)
    report = reading.report
    votes = {
        vote.round_id: vote
        for name in (VOTES_ARRAY, VOTES_LINES)
        if (root / name).is_file()
        for vote in _votes_in(name, read_text(root / name), report)
    }
    folders, unvoted = session_folders(root), 0
    summaries = (_load(root / META, MetaFile, report) or MetaFile()).round_summaries
    errored = {summary.round_id: summary.errored_slots for summary in summaries}
    for round_id in dict.fromkeys([*votes, *folders]):
        if round_id not in folders:
            _add(reading, votes[round_id], errored.get(round_id, ()), {})
            continue
        folder = folders[round_id]
        facts = _load(folder / "round.json", RoundFile, report) or RoundFile()
        if vote := votes.get(round_id) or _vote_in(folder, round_id, facts, report):
            failed = facts.errored_slots or errored.get(round_id, [])
            _add(reading, vote, failed, _panels_in(folder, report))
        else:
            unvoted += 1
    if unvoted:
        report.notes.append(f"Left out {count_of(unvoted, 'session folder')} with no vote.")
    return reading


def _votes_in(name: str, text: str, report: ImportReport) -> Iterator[VoteRecord]:
    if text.lstrip().startswith("["):
        try:
            records: list[tuple[int, Any]] = list(json_records(text))
        except InvalidInputError as error:
            raise InvalidInputError(f"{name} is damaged. {error.message}") from None
    else:
        records = [(at, record_on(line)) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
    for line, record in records:
        try:
            yield typed(record, VoteRecord)
        except ValueError:
            report.skip("the record is cut short or is not a vote", f"{name}, line {line}")


def _load(path: Traversable, kind: type[ForeignRecord], report: ImportReport) -> ForeignRecord | None:
    if not path.is_file():
        return None
    try:
        return typed(json.loads(read_text(path)), kind)
    except (ValueError, RecursionError, InvalidInputError):
        name = "/".join(PurePath(str(path)).parts[-2:])
        report.notes.append(f"{name} cannot be read, and was passed over.")
        return None


def _vote_in(folder: Traversable, round_id: str, facts: RoundFile, report: ImportReport) -> VoteRecord | None:
    """For a round that never reached the votes file."""
    vote = _load(folder / "vote.json", VoteFile, report)
    if vote is None or vote.round_id != round_id:
        return None
    asked = (facts.prompt.text, facts.prompt.system_prompt)
    return VoteRecord(round_id, vote.display_mapping, vote.ranking, vote.submitted_at, *asked, vote.blind)


def _panels_in(folder: Traversable, report: ImportReport) -> dict[int, Panel]:
    found = _load(folder / "generation.json", PanelsFile, report) or _load(
        folder / "histories.json", PanelsFile, report
    )
    return {panel.selection_slot: panel for panel in found.panels} if found else {}


def _add(reading: ParsedImport, vote: VoteRecord, errored: Collection[int], panels: dict[int, Panel]) -> None:
    seats, place = vote.display_order, f"round {vote.round_id}"
    slots = [seat.selection_slot for seat in seats]
    ranks = {rank.selection_slot: rank.rank for rank in vote.ranking}
    if len(set(slots)) < len(slots) or len(ranks) < len(vote.ranking) or not set(ranks) <= set(slots):
        reading.report.skip("its ranking does not fit its panels", place)
        return
    answers = []
    if set(slots) <= set(panels):
        answers = [_answer(vote.round_id, panels[slot], slot in errored) for slot in slots]
        errored = [
            answer.seat for answer in answers if answer.error is not None or not answer.content.strip()
        ]
    placings = _placings({at: ranks.get(slot) for at, slot in enumerate(slots) if slot not in errored})
    if len(placings) < 2 or (ranks and not any(place for _, place in placings)):
        reading.report.skip("fewer than two answers were finished", place)
        placings = ()
    if not placings and not answers:
        return
    reading.labels |= {seat.model_id.strip(): seat.model_label for seat in seats if seat.model_label}
    time = vote.timestamp
    reading.comparisons.append(
        Incoming(
            key_of(vote.round_id),
            tuple(seat.model_id.strip() for seat in seats),
            placings,
            time=time and time.replace(tzinfo=time.tzinfo or UTC),
            prompt=vote.prompt_text or "",
            system_prompt=vote.system_prompt or None,
            blind=vote.blind,
            answers=answers,
        )
    )


def _placings(ranks: dict[int, int | None]) -> IncomingPlacings:
    """Closes the gap that a failed answer leaves."""
    levels = sorted({rank for rank in ranks.values() if rank})
    return tuple((at, rank and levels.index(rank) + 1) for at, rank in ranks.items())


def _answer(round_id: str, panel: Panel, errored: bool) -> IncomingAnswer:
    said = (
        council_message.content
        for council_message in panel.message_history
        if council_message.role == "assistant" and not council_message.metadata
    )
    failed = errored or panel.status != "complete"
    thoughts = panel.reasoning_details
    reasoning = [thought.summary for thought in thoughts if thought.summary] or [
        thought.text or "" for thought in thoughts
    ]
    return IncomingAnswer(
        f"{round_id} {panel.selection_slot}",
        panel.selection_slot,
        panel.final_response or next(said, ""),
        "\n\n".join(filter(None, reasoning)),
        error=(panel.error or "This answer failed.") if failed else None,
        finish=_FINISHES.get(panel.finish_reason, "stop"),
        metrics=_metrics(panel) or (Metrics(Decimal(0), cost_is_bound=False) if failed else None),
    )


def _metrics(panel: Panel) -> Metrics | None:
    usage = panel.usage
    usage.cost = usage.cost if panel.cost is None else panel.cost
    metrics = usage.metrics()
    if metrics is None:
        return None
    first, total = (
        None if seconds is None else round(seconds * 1000)
        for seconds in (panel.stats.time_to_first_token, panel.stats.total_generation_time)
    )
    # Reasoning is written before the first text of the answer, and its tokens are among the output.
    began = 0 if panel.reasoning_tokens else first
    return replace(
        metrics,
        output_tokens=panel.completion_tokens,
        reasoning_tokens=panel.reasoning_tokens,
        first_token_ms=first,
        writing_ms=None if began is None or total is None else max(total - began, 0),
        duration_ms=total,
    )
