from alembic import op

revision = "0011_backfill_shelf"
down_revision = "0010_unshelved_index"


def upgrade():
    op.execute("UPDATE book SET shelf = 0 WHERE shelf IS NULL")
