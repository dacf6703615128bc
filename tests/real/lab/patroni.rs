//! Patroni, and the etcd that it needs.

use std::{fs, path::Path, process::Command};

use serde_json::json;

use super::{Postgres, Running, answers, eventually, free_port, provided};

/// A cluster of one.
pub struct Etcd {
    pub process: Running,
    pub address: String,
}

impl Etcd {
    pub fn start(data: &Path) -> Self {
        let (address, peer) = (format!("127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", free_port()));
        let flags = format!(
            "--listen-client-urls http://{address} --advertise-client-urls http://{address} --listen-peer-urls {peer} \
             --initial-advertise-peer-urls {peer} --initial-cluster default={peer} --data-dir {}",
            data.display()
        );
        let process = Running::of(Command::new(provided("READYGATE_TEST_ETCD")).args(flags.split_whitespace()));
        eventually("etcd is healthy", || answers(&address, "/health"));
        Self { process, address }
    }
}

/// One member. It adopts a server that is running, and clones the leader into one that is not.
pub struct Patroni {
    pub process: Running,
    /// The address of its REST API.
    pub api: String,
}

impl Patroni {
    pub fn start(name: &str, server: &Postgres, etcd: &Etcd) -> Self {
        let api = format!("127.0.0.1:{}", free_port());
        // JSON is YAML.
        let configuration = json!({
            "scope": "shop",
            "name": name,
            "etcd3": { "host": etcd.address },
            "restapi": { "listen": api, "connect_address": api },
            "bootstrap": { "dcs": { "ttl": 20, "loop_wait": 1, "retry_timeout": 3, "postgresql": { "use_pg_rewind": true } } },
            "postgresql": {
                "listen": server.address(),
                "connect_address": server.address(),
                "data_dir": server.path("data"),
                "bin_dir": provided("READYGATE_TEST_PG"),
                "pgpass": server.path("pgpass"),
                "basebackup": { "checkpoint": "fast" },
                "authentication": { "superuser": { "username": "postgres" }, "replication": { "username": "postgres" } },
                "parameters": { "unix_socket_directories": "" },
            },
            "watchdog": { "mode": "off" },
        });
        fs::write(server.path("patroni.yml"), configuration.to_string()).unwrap();
        let mut command = server.command(provided("READYGATE_TEST_PATRONI"), "patroni.yml");
        Self { process: Running::of(command.env("PATH", "/usr/bin:/bin")), api }
    }

    pub fn wait_until_it_leads(&self) {
        eventually("Patroni leads", || answers(&self.api, "/primary"));
    }
}
