from alembic import op

revision = "0005_add_check"
down_revision = "0004_set_default"


def upgrade():
    op.create_check_constraint("book_has_copies", "book", "copies IS NOT NULL", postgresql_not_valid=True)
