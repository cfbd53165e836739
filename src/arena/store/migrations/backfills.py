"""Fills in what older rows lack, after a migration and after an older backup is restored.

It names its columns itself, since it must also run on a schema that is not the latest.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, text

from arena.core import Case, Contestant, Variant
from arena.store.columns import Moment, now


def backfill(connection: Connection) -> None:
    """Fills in what came with schema 0005. Running it again changes nothing."""
    _key_cases(connection)
    _link_judges(connection)


def record_earlier_imports(connection: Connection) -> None:
    """Before schema 0010 imports had no record. A vote file's keys say which version of it brought them."""
    unrecorded = text("SELECT id, key FROM comparisons WHERE source = 'import' AND import_id IS NULL")
    by_import = defaultdict(list)
    for number, key in connection.execute(unrecorded):
        by_import[key.rsplit(":", 2)[0] if key.startswith("file:") else ""].append(number)
    add = text("INSERT INTO imports VALUES (:id, :name, TRUE, :now) ON CONFLICT DO NOTHING")
    for version, numbers in by_import.items():
        import_id = hashlib.sha256(version.encode()).hexdigest()[:8]
        name = "an earlier vote file" if version else "other earlier imports"
        connection.execute(add.bindparams(bindparam("now", now(), Moment)), {"id": import_id, "name": name})
        links = [{"import_id": import_id, "id": number} for number in numbers]
        connection.execute(text("UPDATE comparisons SET import_id = :import_id WHERE id = :id"), links)
        connection.execute(text("UPDATE votes SET import_id = :import_id WHERE comparison_id = :id"), links)


def record_earlier_runs(connection: Connection) -> None:
    """Before schema 0011 runs had no record, so the answers of a suite get one run between them."""
    steps = (
        "INSERT INTO runs (id, suite_id, kind, started_at, max_tokens, max_cost, cost) "
        "SELECT s.id, s.id, 'answering', coalesce(min(c.created_at), min(t.created_at)), s.max_tokens, "
        "s.max_cost, coalesce(sum(c.cost) FILTER (WHERE c.day IS NOT NULL), 0) "
        "FROM suites s JOIN turns t ON t.thread_id = s.id JOIN responses r ON r.turn_id = t.id "
        "LEFT JOIN calls c ON c.id = r.call_id WHERE r.run_id IS NULL AND s.id NOT IN (SELECT id FROM runs) "
        "GROUP BY s.id, s.max_tokens, s.max_cost",
        "UPDATE responses SET run_id = (SELECT thread_id FROM turns WHERE id = responses.turn_id) "
        "WHERE run_id IS NULL AND turn_id IN (SELECT t.id FROM turns t JOIN suites s ON s.id = t.thread_id)",
        # Before schema 0008 only an empty reply showed that a judge had run into its limit.
        "UPDATE judgements SET cut_off = TRUE WHERE reply = '' AND NOT cut_off",
    )
    for step in steps:
        connection.execute(text(step))


def question_with_checks(
    checks: Mapping[str, Any] | None,
    question: Mapping[str, Any] | None,
    audition: Sequence[Mapping[str, Any]],
) -> dict[str, Any] | None:
    """A question from before schema 0011, as it is stored now.

    `audition` has the rows of the two contestants that the suite itself named, if it named any.
    """
    if audition and not question:
        current, candidate = map(_full_id, audition)
        question = {"current": current, "candidates": [candidate], "by": ["people"]}
    if not question or (question.get("is_audition") and not audition):
        return None
    # Where it named several versions of one variant, only the last can follow the name.
    named = [question["current"], *question["candidates"]]
    last = {full_id.partition("#")[0]: full_id for full_id in named}
    pinned = [full_id for full_id in named if full_id not in last.values()]
    kept = {name: value for name, value in question.items() if name != "is_audition"}
    return kept | {"checks": checks or {}} | ({"pinned": pinned} if pinned else {})


def _full_id(row: Mapping[str, Any]) -> str:
    variant = row.get("variant") and msgspec.convert(row["variant"], Variant)
    model = row["provider"], row["model_id"], row["effort"] or None
    return Contestant(*model, variant=variant, suite_id=row.get("suite_id") or None).full_id


def _key_cases(connection: Connection) -> None:
    unkeyed = text(
        "SELECT id, prompt, system_prompt FROM turns "
        "WHERE case_key IS NULL AND thread_id IN (SELECT id FROM suites)"
    )
    keys = [
        {"id": row.id, "key": Case.of(row.prompt, row.system_prompt).key}
        for row in connection.execute(unkeyed)
    ]
    if keys:
        connection.execute(text("UPDATE turns SET case_key = :key WHERE id = :id"), keys)


def _link_judges(connection: Connection) -> None:
    """Before schema 0005 a judge's votes held only its name."""
    judges = text(
        "SELECT j.id, j.criteria, c.provider, c.model_id, c.effort "
        "FROM judges j JOIN contestants c ON c.id = j.contestant_id"
    )
    link = text(
        "UPDATE votes SET judge_id = :id WHERE judge_id IS NULL AND by_model AND voter_name = :name "
        "AND comparison_id IN (SELECT id FROM comparisons WHERE source = 'suite')"
    )
    for judge in connection.execute(judges).all():
        name = f"{judge.provider}:{judge.model_id}" + f"@{judge.effort}" * bool(judge.effort)
        if judge.criteria:
            name += f" (criteria {hashlib.sha256(judge.criteria.encode()).hexdigest()[:6]})"
        connection.execute(link, {"id": judge.id, "name": name})
