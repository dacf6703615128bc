from alembic import op

revision = "0007_validate_check"
down_revision = "0006_backfill_copies"


def upgrade():
    op.execute("ALTER TABLE book VALIDATE CONSTRAINT book_has_copies")
