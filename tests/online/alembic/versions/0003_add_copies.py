import sqlalchemy as sa
from alembic import op

revision = "0003_add_copies"
down_revision = "0002_title_index"


def upgrade():
    op.add_column("book", sa.Column("copies", sa.Integer))
