"""Fills in what older rows lack, after a migration and after an older backup is restored.

It names its columns itself, since it must also run on a schema that is not the latest.
"""

import hashlib
from collections import defaultdict

from sqlalchemy import Connection, bindparam, text

from arena.core import Case
from arena.store.columns import Moment, now


def backfill(connection: Connection) -> None:
    """Running it again changes nothing."""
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
