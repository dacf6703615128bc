"""Configures a hub that listens on loopback and runs no other process."""

import os

from jupyterhub.proxy import Proxy


class NoProxy(Proxy):
    """Stands in for the default proxy, which needs Node. The tests call the hub directly."""

    should_start = False

    async def add_route(self, routespec, target, data):
        pass

    async def delete_route(self, routespec):
        pass

    async def get_all_routes(self):
        return {}


hub = c.JupyterHub  # noqa: F821 (JupyterHub defines c before it runs this file.)
hub.proxy_class = NoProxy
hub.authenticator_class = "null"
hub.hub_ip = "127.0.0.1"
# PORT is unset during a migration, when nothing listens.
hub.hub_port = int(os.environ.get("PORT", "0"))
# The URL names the driver, because SQLAlchemy's default is psycopg 3.
hub.db_url = os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg2:", 1)
