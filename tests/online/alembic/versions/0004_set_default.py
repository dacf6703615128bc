import sqlalchemy as sa
from alembic import op

revision = "0004_set_default"
down_revision = "0003_add_copies"


def upgrade():
    op.alter_column("book", "copies", server_default=sa.text("1"))
