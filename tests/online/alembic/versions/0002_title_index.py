from alembic import op

revision = "0002_title_index"
down_revision = "0001_initial"


def upgrade():
    with op.get_context().autocommit_block():
        op.create_index("book_title", "book", ["title"], postgresql_concurrently=True)
