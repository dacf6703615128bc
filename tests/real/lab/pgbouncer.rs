//! PgBouncer in front of one server's database.

use std::{fs, net::TcpStream, path::PathBuf};

use rustix::process::Signal;

use super::{Postgres, Running, eventually, free_port, provided};

pub struct PgBouncer {
    pub process: Running,
    pub address: String,
    settings: PathBuf,
    users: PathBuf,
}

impl PgBouncer {
    /// In transaction mode with a pool of one, unless `options` say otherwise. Each role's password is `first`.
    pub fn before(server: &Postgres, options: &str) -> Self {
        let (port, settings, users) = (free_port(), server.path("pgbouncer.ini"), server.path("users"));
        fs::write(
            &users,
            ["shop_app", "shop_auditor", "second_auditor"].map(|role| format!("\"{role}\" \"first\"\n")).concat(),
        )
        .unwrap();
        let text = format!(
            "[databases]\nshop = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =
auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n{options}\n",
            server.port
        );
        fs::write(&settings, text).unwrap();
        let process = Running::of(server.command(provided("READYGATE_TEST_PGBOUNCER"), "pgbouncer.ini"));
        let address = format!("127.0.0.1:{port}");
        eventually("PgBouncer listens", || TcpStream::connect(&address).is_ok());
        Self { process, address, settings, users }
    }

    /// Replaces some text of its settings, and has it read them again.
    pub fn change(&self, old: &str, new: &str) {
        self.reload_with(&self.settings, old, new);
    }

    pub fn change_password(&self, role: &str, old: &str, new: &str) {
        self.reload_with(&self.users, &format!("\"{role}\" \"{old}\""), &format!("\"{role}\" \"{new}\""));
    }

    fn reload_with(&self, file: &PathBuf, old: &str, new: &str) {
        let (text, draft) = (fs::read_to_string(file).unwrap(), file.with_extension("new"));
        assert!(text.contains(old), "{old} is not in {text}");
        fs::write(&draft, text.replace(old, new)).unwrap();
        fs::rename(draft, file).unwrap();
        self.process.signal(Signal::HUP);
    }
}
