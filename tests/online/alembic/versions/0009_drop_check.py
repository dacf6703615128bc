from alembic import op

revision = "0009_drop_check"
down_revision = "0008_set_not_null"


def upgrade():
    op.drop_constraint("book_has_copies", "book", type_="check")
