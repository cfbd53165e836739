"""Fills in what older rows lack, after a migration and after an older backup is restored.

It names its columns itself, since it must also run on a schema that is not the latest.
"""

import hashlib

from sqlalchemy import Connection, text

from arena.core import Case


def backfill(connection: Connection) -> None:
    """Running it again changes nothing."""
    _key_cases(connection)
    _link_judges(connection)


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
