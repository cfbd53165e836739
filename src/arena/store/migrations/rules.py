"""Steps that a migration writes once, for whichever engine is being migrated."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import op
from alembic.operations import BatchOperations


def refuse(name: str, *, on: str, table: str, when: str) -> None:
    """Makes `on` (INSERT, or UPDATE OF columns) fail with an integrity error that carries `name`."""
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            f"CREATE TRIGGER {name} BEFORE {on} ON {table} WHEN {when} "
            f"BEGIN SELECT RAISE(ABORT, '{name}'); END"
        )
        return
    op.execute(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF {when} THEN RAISE integrity_constraint_violation USING MESSAGE = '{name}'; END IF; "
        "RETURN NEW; END $$"
    )
    op.execute(f"CREATE TRIGGER {name} BEFORE {on} ON {table} FOR EACH ROW EXECUTE FUNCTION {name}()")


def count_changes(counter: str, *events: tuple[str, str, str]) -> None:
    """Raises a column of `changes` in every transaction that has one of these (table, event, condition)."""
    step = f"UPDATE changes SET {counter} = {counter} + 1"
    if op.get_bind().dialect.name == "sqlite":
        for number, (table, on, when) in enumerate(events):
            op.execute(
                f"CREATE TRIGGER {counter}_{number} AFTER {on} ON {table} WHEN {when} BEGIN {step}; END"
            )
        return
    # Once a transaction and at its commit, so that the row's lock is brief and cannot be part of a deadlock.
    op.execute(
        f"CREATE FUNCTION {counter}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF current_setting('arena.{counter}', true) IS DISTINCT FROM 'counted' THEN "
        f"PERFORM set_config('arena.{counter}', 'counted', true); {step}; END IF; RETURN NULL; END $$"
    )
    for number, (table, on, when) in enumerate(events):
        op.execute(
            f"CREATE CONSTRAINT TRIGGER {counter}_{number} AFTER {on} ON {table} "
            f"DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION {counter}()"
        )


@contextmanager
def altering(table: str) -> Iterator[BatchOperations]:
    """For a change that SQLite can only make by rebuilding the table. Its rows and all triggers stay."""
    connection = op.get_bind()
    if connection.dialect.name != "sqlite":
        with op.batch_alter_table(table) as batch:
            yield batch
        return
    if connection.exec_driver_sql("PRAGMA foreign_keys").scalar():
        raise RuntimeError("With foreign keys on, a rebuild deletes every row that refers to the table.")
    # Those of other tables too, since SQLite checks each one when the new table takes the old one's name.
    triggers = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").all()
    for name, _ in triggers:
        connection.exec_driver_sql(f"DROP TRIGGER {name}")
    with op.batch_alter_table(table, recreate="always") as batch:
        yield batch
    for _, definition in triggers:
        connection.exec_driver_sql(definition)
