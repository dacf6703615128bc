"""A Procrastinate queue with no tasks. The PG* variables say where the database is."""

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector())
