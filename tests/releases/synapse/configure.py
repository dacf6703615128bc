"""Writes homeserver.yaml into the current directory, since Synapse cannot take its settings from the environment."""

import json
import os
from pathlib import Path

config = {
    "server_name": "readygate.test",
    "database": {
        "name": "psycopg2",
        "args": {"dsn": os.environ["DATABASE_URL"], "cp_min": 1, "cp_max": 5},
        # Synapse otherwise refuses a database whose locale is not C.
        "allow_unsafe_locale": True,
    },
    "listeners": [
        {
            "type": "http",
            "bind_addresses": ["127.0.0.1"],
            # PORT is unset during a migration, when nothing listens.
            "port": int(os.environ.get("PORT", "0")),
            "resources": [{"names": ["client"]}],
        }
    ],
    # These three keep the server from connecting to anything but its database.
    "federation_domain_whitelist": [],
    "trusted_key_servers": [],
    "report_stats": False,
    # The server holds no users and signs nothing that leaves it, so its keys are placeholders.
    "signing_key": "ed25519 test " + "A" * 43,
    "macaroon_secret_key": "test",
}

# JSON is also YAML.
Path("homeserver.yaml").write_text(json.dumps(config, indent=2))
