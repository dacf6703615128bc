import sqlalchemy as sa
from alembic import op

revision = "0010_unshelved_index"
down_revision = "0009_drop_check"


def upgrade():
    with op.get_context().autocommit_block():
        op.create_index(
            "book_unshelved", "book", ["id"], postgresql_where=sa.text("shelf IS NULL"), postgresql_concurrently=True
        )
