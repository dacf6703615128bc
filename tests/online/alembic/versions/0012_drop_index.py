from alembic import op

revision = "0012_drop_index"
down_revision = "0011_backfill_shelf"


def upgrade():
    with op.get_context().autocommit_block():
        op.drop_index("book_unshelved", "book", postgresql_concurrently=True)
