"""Imports that can be undone, running totals of the ledger, request fees, and lasting locks."""

import sqlalchemy as sa
from alembic import op

from arena.store.migrations.backfills import record_earlier_imports

revision = "0010"
down_revision = "0009"

_COUNTS = "{0}.day IS NOT NULL AND {0}.state != 'held'"
_CHANGE = "UPDATE OF day, user_id, state, cost"


def upgrade() -> None:
    _record_imports()
    _total_spend()
    _index_where_set("hidden_by_voter", "comparisons", ["voter_id", "hidden"], "voter_id")
    op.create_table(
        "request_fees",
        sa.Column("model", sa.Text, nullable=False, unique=True),
        sa.Column("fee", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "locks",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("renewed_at", sa.DateTime, nullable=False),
    )


def _index_where_set(name: str, table: str, columns: list[str], column: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=is_set, postgresql_where=is_set)


def _record_imports() -> None:
    op.create_table(
        "imports",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("is_whole", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.execute("ALTER TABLE comparisons ADD COLUMN import_id TEXT REFERENCES imports (id)")
    op.create_index("ix_comparisons_import_id", "comparisons", ["import_id"])
    for name in ("import_id", "relabelled_by"):
        op.add_column("votes", sa.Column(name, sa.Text))
    record_earlier_imports(op.get_bind())


def _total_spend() -> None:
    _index_where_set("calls_held", "calls", ["day", "held_until"], "held_until")
    op.create_table(
        "daily_spend",
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("cost", sa.BigInteger, nullable=False),
        sa.Index("spend_by_day", "day", "user_id"),
    )
    op.execute(f"INSERT INTO daily_spend {_sums_of('calls')}")
    if op.get_bind().dialect.name == "sqlite":
        _keep_totals_on_sqlite()
    else:
        _keep_totals_on_postgresql()


def _sums_of(table: str) -> str:
    return (
        f"SELECT day, coalesce(user_id, '') AS payer, sum(cost) AS cost FROM {table} "
        f"WHERE {_COUNTS.format(table)} GROUP BY 1, 2"
    )


def _keep_totals_on_sqlite() -> None:
    def add(row: str, sign: str) -> str:
        payer, counts = f"coalesce({row}.user_id, '')", _COUNTS.format(row)
        its_total = f"day = {row}.day AND user_id = {payer}"
        return f"""
            INSERT INTO daily_spend SELECT {row}.day, {payer}, 0
            WHERE {counts} AND NOT EXISTS (SELECT 1 FROM daily_spend WHERE {its_total});
            UPDATE daily_spend SET cost = cost {sign} {row}.cost WHERE {counts} AND {its_total};"""

    new, old = add("NEW", "+"), add("OLD", "-")
    op.execute(f"CREATE TRIGGER spend_added AFTER INSERT ON calls BEGIN {new} END")
    op.execute(f"CREATE TRIGGER spend_changed AFTER {_CHANGE} ON calls BEGIN {old} {new} END")
    op.execute(f"CREATE TRIGGER spend_removed AFTER DELETE ON calls BEGIN {old} END")


def _keep_totals_on_postgresql() -> None:
    # A total is the sum of its rows. A writer takes one that no other has, or adds one, so it never waits.
    op.execute("""
        CREATE FUNCTION add_spend(spent_on date, payer text, amount numeric)
        RETURNS void LANGUAGE plpgsql AS $$
        DECLARE free_row tid;
        BEGIN
            SELECT ctid INTO free_row FROM daily_spend WHERE day = spent_on AND user_id = payer
            LIMIT 1 FOR UPDATE SKIP LOCKED;
            UPDATE daily_spend SET cost = cost + amount WHERE ctid = free_row;
            IF NOT FOUND THEN INSERT INTO daily_spend VALUES (spent_on, payer, amount); END IF;
        END $$""")
    # Once a statement, since a restored backup adds calls by the thousand.
    op.execute(f"""
        CREATE FUNCTION spend_added() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM add_spend(day, payer, cost) FROM ({_sums_of("added")}) AS sums;
            RETURN NULL;
        END $$""")
    op.execute(
        "CREATE TRIGGER spend_added AFTER INSERT ON calls REFERENCING NEW TABLE AS added "
        "FOR EACH STATEMENT EXECUTE FUNCTION spend_added()"
    )
    op.execute(f"""
        CREATE FUNCTION spend_changed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM add_spend(OLD.day, coalesce(OLD.user_id, ''), -OLD.cost) WHERE {_COUNTS.format("OLD")};
            PERFORM add_spend(NEW.day, coalesce(NEW.user_id, ''), NEW.cost) WHERE {_COUNTS.format("NEW")};
            RETURN NULL;
        END $$""")
    op.execute(
        f"CREATE TRIGGER spend_changed AFTER {_CHANGE} OR DELETE ON calls "
        "FOR EACH ROW EXECUTE FUNCTION spend_changed()"
    )
    # Logical replication refuses to update a table that has neither this nor a primary key.
    op.execute("ALTER TABLE daily_spend REPLICA IDENTITY FULL")
