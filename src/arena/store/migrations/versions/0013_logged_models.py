"""The model that wrote a recorded answer."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("responses", sa.Column("logged_model", sa.Text))
    # Where a log named its model beside the request, that became a field of the case.
    op.execute(
        "UPDATE responses SET logged_model = "
        f"(SELECT nullif(substr({_model_field()}, 1, 300), '') FROM turns WHERE id = responses.turn_id) "
        "WHERE contestant_id IN (SELECT id FROM contestants WHERE suite_id <> '' AND model_id = 'logged')"
    )


def _model_field() -> str:
    if op.get_bind().dialect.name == "sqlite":
        return "json_extract(annotations, '$.fields.model')"
    return "annotations -> 'fields' ->> 'model'"
