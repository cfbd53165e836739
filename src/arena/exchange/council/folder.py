"""Adds Arena's votes to a Council data folder, and leaves everything else in it as it is."""

import json
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from arena.atomic import replacing
from arena.errors import InvalidInputError
from arena.exchange.council.reading import record_on
from arena.exchange.council.records import (
    KEY_PREFIX,
    META,
    SESSIONS,
    VOTES_ARRAY,
    VOTES_LINES,
    round_id_of,
    session_folders,
)
from arena.exchange.council.rounds import JsonObject, Round, load_round, sole_ranks
from arena.exchange.voted import Voted, voted_comparisons
from arena.store import now
from arena.store.tables import comparisons, votes
from arena.tabular import read_text

_COUNTS = (
    *("appearances", "rank_1_count", "rank_2_count", "rank_3_count", "wins", "error_count"),
    *("completion_count", "total_completion_tokens", "total_reasoning_tokens"),
)
# Not a suite's: its answers may still come before a voter, so they are never written out with their names.
_HAS_ROUND = (comparisons.c.turn_id.is_not(None) & (comparisons.c.source != "suite")) | (
    comparisons.c.key.startswith(KEY_PREFIX) & comparisons.c.prompt.is_not(None)
)


def add_rounds(
    connection: Connection, root: Path, turn_id: str | None = None, *only: ColumnElement[bool]
) -> int:
    """Writes people's votes that the folder lacks, or only those on one turn. Gives how many."""
    logged, totals, folders = _Votes(root), _Totals(root), session_folders(root)
    wanted = _HAS_ROUND if turn_id is None else comparisons.c.turn_id == turn_id
    count = 0
    for vote in voted_comparisons(connection, wanted, ~votes.c.by_model, *only):
        round_id = round_id_of(vote.key)
        if round_id is None or vote.unrated:  # the format would make a rated loss of it
            continue
        old, folder = logged.records.get(round_id), folders.get(round_id)
        if (old and not _replaces(vote, old)) or (folder and vote.key.startswith(KEY_PREFIX)):
            continue
        new = load_round(connection, round_id, vote, folder.name if folder else None)
        for name, content in new.session_files().items():
            _write(root / SESSIONS / new.folder_name / name, _indented(content))
        logged.put(new.record())
        totals.count(new, old)
        count += 1
    for file in (logged, totals):
        if count or not file.path.exists():
            _write(file.path, file.content())
    return count


def has_rounds(connection: Connection, *only: ColumnElement[bool]) -> bool:
    written = select(votes.c.id).join(comparisons).where(_HAS_ROUND, ~votes.c.by_model, *only)
    return connection.execute(written.limit(1)).first() is not None


def _replaces(vote: Voted, old: JsonObject) -> bool:
    """Only a vote that was not blind can change."""
    return old.get("blind") is False and vote.voted_at.isoformat() > str(old.get("timestamp"))


class _Votes:
    """Where there is a votes.jsonl, that is the live file, and a votes.json beside it is left over."""

    def __init__(self, root: Path) -> None:
        has_lines = (root / VOTES_LINES).exists()
        self.path = root / (VOTES_LINES if has_lines else VOTES_ARRAY)
        array: list[Any] = _load(root / VOTES_ARRAY, list) or []
        self._lines = read_text(self.path).split("\n") if has_lines else None
        self._items = array if self._lines is None else [record_on(line) for line in self._lines]
        self.records: dict[str, JsonObject] = {
            str(vote.get("round_id")): vote for vote in (*array, *self._items) if isinstance(vote, dict)
        }
        if any(self._items) and not any(
            isinstance(item, dict) and "round_id" in item for item in self._items
        ):
            raise InvalidInputError(f"{self.path} is not the Council's votes file. Choose another folder.")
        self._places = {
            str(item.get("round_id")): at for at, item in enumerate(self._items) if isinstance(item, dict)
        }
        if self._lines and not self._lines[-1]:
            self._lines.pop()

    def put(self, record: JsonObject) -> None:
        round_id = record["round_id"]
        record = self.records.get(round_id, {}) | record
        items: list[Any] = self._items if self._lines is None else self._lines
        at = self._places.get(round_id, len(items))
        items[at : at + 1] = [record if self._lines is None else json.dumps(record)]

    def content(self) -> bytes:
        if self._lines is None:
            return _indented(self._items)
        return "".join(f"{line}\n" for line in self._lines).encode()


class _Totals:
    """Running sums, as the Council keeps them: they may count rounds of which nothing else is left."""

    def __init__(self, root: Path) -> None:
        self.path = root / META
        blank: JsonObject = {"schema_version": 2, "updated_at": None, "total_rounds": 0, "model_totals": {}}
        found = _load(self.path, dict)
        if not found and not (root / VOTES_LINES).exists():
            blank |= {"schema_version": 1, "round_summaries": []}
        self._meta: JsonObject = blank | (found or {})
        try:
            msgspec.convert(self._meta["total_rounds"], int)
            msgspec.convert(self._meta["model_totals"], dict[str, JsonObject])
            msgspec.convert(self._meta.get("round_summaries", []), list[JsonObject])
        except ValueError as error:
            raise _damaged(self.path, str(error)) from None

    def count(self, new: Round, old: JsonObject | None) -> None:
        meta = self._meta
        meta["updated_at"] = now().isoformat()
        if old:
            self._count_ranks(old["ranking"], -1)
        else:
            meta["total_rounds"] += 1
            for panel in new.panels:
                self._add(panel, "appearances", 1)
                self._add(panel, "completion_count" if panel["status"] == "complete" else "error_count", 1)
                for name in ("completion_tokens", "reasoning_tokens", "cost"):
                    self._add(panel, f"total_{name}", panel[name] or 0)
        self._count_ranks(new.ranking, 1)
        if (summaries := meta.get("round_summaries")) is not None:
            if old:
                summaries[:] = [summary for summary in summaries if summary.get("round_id") != new.id]
            summaries.append(new.summary())

    def content(self) -> bytes:
        return _indented(self._meta)

    def _count_ranks(self, ranking: list[JsonObject], step: int) -> None:
        for sole_rank in sole_ranks(ranking):
            self._add(sole_rank, f"rank_{sole_rank['rank']}_count", step)
            if sole_rank["rank"] == 1:
                self._add(sole_rank, "wins", step)

    def _add(self, panel: JsonObject, name: str, amount: float) -> None:
        blank = {key: panel[key] for key in ("model_label", "provider_key")} | dict.fromkeys(_COUNTS, 0)
        totals = self._meta["model_totals"].setdefault(panel["model_id"], blank | {"total_cost": 0.0})
        totals[name] = round((totals.get(name) or 0) + amount, 8)


def _load(path: Path, kind: type) -> Any:
    text = read_text(path) if path.exists() else ""
    if not text.strip():
        return None
    try:
        content = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    if not isinstance(content, kind):
        raise _damaged(path, "it holds something else")
    return content


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _damaged(path: Path, cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"{path} is damaged ({cause}), so Arena will not write to it. Mend it or move it."
    )


def _indented(content: object) -> bytes:
    # The same bytes as json.dumps(indent=2), which is ten times slower and would run after every vote.
    return msgspec.json.format(json.dumps(content).encode(), indent=2) + b"\n"


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
