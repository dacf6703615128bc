from alembic import op

revision = "0008_set_not_null"
down_revision = "0007_validate_check"


def upgrade():
    op.alter_column("book", "copies", nullable=False)
