from alembic import op

revision = "0006_backfill_copies"
down_revision = "0005_add_check"


def upgrade():
    op.execute("UPDATE book SET copies = 1 WHERE copies IS NULL")
