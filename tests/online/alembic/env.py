from alembic import context
from sqlalchemy import create_engine

# The PG* environment variables say where to connect.
with create_engine("postgresql+psycopg://").connect() as connection:
    context.configure(connection=connection, transaction_per_migration=True)
    context.run_migrations()
