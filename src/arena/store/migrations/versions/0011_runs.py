"""Runs, recorded decisions and suites' revisions, in place of attempts and of an audition's own state."""

import sqlalchemy as sa
from alembic import op

from arena.store.migrations.backfills import question_with_checks, record_earlier_runs
from arena.store.migrations.rules import altering

revision = "0011"
down_revision = "0010"

_OF_TURN = "(SELECT thread_id FROM turns WHERE id = {row}.turn_id)"
_OF_RESPONSE = "(SELECT t.thread_id FROM turns t JOIN responses r ON r.turn_id = t.id WHERE r.id = {row}.%s)"
_IN_A_RUN = "NEW.run_id IS NOT NULL"
# For each column of suite_revisions: the table, the event, its condition, and the suite that it concerns.
_CHANGES = {
    "answers": (
        ("turns", "INSERT", "NEW.case_key IS NOT NULL", "{row}.thread_id"),
        ("turns", "UPDATE OF retired, annotations, category", "TRUE", "{row}.thread_id"),
        ("turns", "DELETE", "OLD.case_key IS NOT NULL", "{row}.thread_id"),
        ("responses", "INSERT", _IN_A_RUN, _OF_TURN),
        ("responses", "UPDATE OF status, error_code, replaced, is_standby, run_id", _IN_A_RUN, _OF_TURN),
        ("runs", "UPDATE OF fresh_since", "TRUE", "{row}.suite_id"),
        ("grades", "INSERT", "TRUE", _OF_RESPONSE % "response_id"),
        ("grades", "UPDATE", "NEW.passed IS DISTINCT FROM OLD.passed", _OF_RESPONSE % "response_id"),
    ),
    "votes": (
        ("showings", "INSERT", "NEW.ended_at IS NOT NULL", "{row}.suite_id"),
        ("showings", "UPDATE OF ended_at", "TRUE", "{row}.suite_id"),
        ("showings", "DELETE", "OLD.ended_at IS NOT NULL", "{row}.suite_id"),
        ("judgements", "INSERT", "TRUE", _OF_RESPONSE % "a_id"),
        ("judgements", "UPDATE", "TRUE", _OF_RESPONSE % "a_id"),
    ),
}


def upgrade() -> None:
    _create_tables()
    op.execute("ALTER TABLE responses ADD COLUMN run_id TEXT REFERENCES runs (id)")
    op.create_index("ix_responses_run_id", "responses", ["run_id"])
    op.add_column("responses", sa.Column("is_standby", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("decisions", sa.Column("changed_at", sa.DateTime))
    op.add_column("decisions", sa.Column("record_id", sa.Text))
    record_earlier_runs(op.get_bind())
    _rewrite_questions()
    op.drop_table("attempts")
    op.drop_table("check_results")
    with altering("suites") as suites:
        suites.drop_column("current_id")
        suites.drop_column("candidate_id")
        suites.add_column(sa.Column("source", sa.Text))
    op.execute("INSERT INTO suite_revisions (suite_id, answers, votes) SELECT id, 0, 0 FROM suites")
    if op.get_bind().dialect.name == "sqlite":
        _keep_revisions_on_sqlite()
    else:
        _keep_revisions_on_postgresql()


def _of_a_suite(**options: bool) -> sa.Column[str]:
    link = sa.ForeignKey("suites.id", ondelete="CASCADE")
    return sa.Column("suite_id", sa.Text, link, nullable=False, **options)  # type: ignore[arg-type]


def _create_tables() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        _of_a_suite(index=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("ending", sa.Text),
        sa.Column("max_tokens", sa.Integer),
        sa.Column("max_cost", sa.BigInteger),
        sa.Column("cost", sa.BigInteger),
        sa.Column("fresh_since", sa.DateTime),
    )
    op.create_table(
        "suite_revisions",
        _of_a_suite(unique=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _CHANGES),
        sa.Column("decided", sa.Text),
    )
    op.create_table(
        "decision_records",
        sa.Column("id", sa.Text, primary_key=True),
        _of_a_suite(index=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("question", "result", "basis", "shares")),
    )


def _rewrite_questions() -> None:
    connection, tables = op.get_bind(), sa.MetaData()
    suites, decisions, contestants = (
        sa.Table(name, tables, autoload_with=connection) for name in ("suites", "decisions", "contestants")
    )
    known = {row["id"]: dict(row) for row in connection.execute(sa.select(contestants)).mappings()}
    rows = connection.execute(sa.select(suites, decisions).select_from(suites.outerjoin(decisions))).all()
    for row in rows:
        audition = [known[key] for key in (row.current_id, row.candidate_id) if key]
        question = question_with_checks(row.checks, row.question, audition)
        if row.suite_id:
            its_row = sa.update(decisions).where(decisions.c.suite_id == row.id)
            connection.execute(its_row.values(question=question or sa.null()))
        elif question:
            connection.execute(sa.insert(decisions).values(suite_id=row.id, question=question))


def _keep_revisions_on_sqlite() -> None:
    op.execute(
        "CREATE TRIGGER suite_added AFTER INSERT ON suites BEGIN "
        "INSERT INTO suite_revisions (suite_id, answers, votes) VALUES (NEW.id, random(), random()); END"
    )
    for column, changes in _CHANGES.items():
        for number, (table, on, when, suite) in enumerate(changes):
            its_suite = suite.format(row="OLD" if on == "DELETE" else "NEW")
            op.execute(
                f"CREATE TRIGGER revise_{column}_{number} AFTER {on} ON {table} "
                f"WHEN {when.replace('IS DISTINCT FROM', 'IS NOT')} BEGIN "
                f"UPDATE suite_revisions SET {column} = random() WHERE suite_id = {its_suite}; END"
            )


def _keep_revisions_on_postgresql() -> None:
    op.execute("""
        CREATE FUNCTION suite_added() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO suite_revisions (suite_id, answers, votes)
            VALUES (NEW.id, random() * 1e18, random() * 1e18);
            RETURN NULL;
        END $$""")
    op.execute(
        "CREATE TRIGGER suite_added AFTER INSERT ON suites FOR EACH ROW EXECUTE FUNCTION suite_added()"
    )
    # Logical replication refuses to update a table that has neither this nor a primary key.
    op.execute("ALTER TABLE suite_revisions REPLICA IDENTITY FULL")
    # Once a transaction and at its commit, so that the row's lock is brief.
    for column, changes in _CHANGES.items():
        for number, (table, on, when, suite) in enumerate(changes):
            name, its_suite = (
                f"revise_{column}_{number}",
                suite.format(row="OLD" if on == "DELETE" else "NEW"),
            )
            op.execute(f"""
                CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
                DECLARE revised text := {its_suite};
                BEGIN
                    IF current_setting('arena.revised_{column}', true) IS DISTINCT FROM revised THEN
                        PERFORM set_config('arena.revised_{column}', revised, true);
                        UPDATE suite_revisions SET {column} = random() * 1e18 WHERE suite_id = revised;
                    END IF;
                    RETURN NULL;
                END $$""")
            op.execute(
                f"CREATE CONSTRAINT TRIGGER {name} AFTER {on} ON {table} DEFERRABLE INITIALLY DEFERRED "
                f"FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION {name}()"
            )
