//! The migration command's environment, which leads to the copy and no longer to production.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    net::SocketAddr,
};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::error::Error;
use crate::{
    model::HostName,
    postgres::{Address, NO_PASSFILE, libpq_variable_names},
};

/// How the command's environment differs from this process's own.
pub struct Environment {
    /// The variables to remove.
    pub removed: Vec<OsString>,
    /// The variables to set, after that.
    pub set: BTreeMap<&'static str, OsString>,
}

impl Environment {
    /// `login` is the command's way in to the copy, which it must take through the `relay`. A variable that leads
    /// straight to the copy is removed too, since what is committed that way cannot be stopped at.
    pub(super) fn new(production: &[Address], login: &Address, relay: SocketAddr) -> Result<Self, Error> {
        let (mut hosts, mut passwords, mut options) = (vec![login.name.clone()], Vec::new(), None);
        for address in production {
            let mut variables = address.libpq_variables()?;
            let names = ["PGHOST", "PGHOSTADDR"].into_iter().filter_map(|name| variables.get(name)?.to_str());
            hosts.extend(names.map(|host| HostName { host: host.to_owned(), port: address.name.port }));
            passwords.extend(variables.remove("PGPASSWORD"));
            options = variables.remove("PGOPTIONS");
        }
        let leads_elsewhere = |(name, value): &(OsString, OsString)| {
            libpq_variable_names().any(|known| name == known)
                || name.as_encoded_bytes().starts_with(b"READYGATE_")
                || passwords
                    .iter()
                    .any(|password| holds_password(&value.to_string_lossy(), &password.to_string_lossy()))
                || hosts.iter().flat_map(with_aliases).any(|host| names_host(&value.to_string_lossy(), &host))
        };
        let removed = std::env::vars_os().filter(leads_elsewhere).map(|(name, _)| name).collect();

        let password = login.libpq_variables()?.remove("PGPASSWORD");
        let encoded = |text: &OsStr| percent_encode(text.as_encoded_bytes(), IN_URL).to_string();
        let secret = password.as_deref().map(|password| format!(":{}", encoded(password))).unwrap_or_default();
        let (user, database) = (login.user(), login.database());
        let url = format!("postgresql://{}{secret}@{relay}/{}", encoded(user.as_ref()), encoded(database.as_ref()));
        let mut set = BTreeMap::from([
            ("DATABASE_URL", url.into()),
            ("PGHOST", relay.ip().to_string().into()),
            ("PGPORT", relay.port().to_string().into()),
            ("PGUSER", user.into()),
            ("PGDATABASE", database.into()),
            ("PGSSLMODE", "disable".into()),
            ("PGPASSFILE", NO_PASSFILE.into()),
        ]);
        set.extend(password.map(|password| ("PGPASSWORD", password)));
        set.extend(options.map(|options| ("PGOPTIONS", options)));
        Ok(Self { removed, set })
    }
}

/// What is escaped in a URL. Some tools do not decode, so the usual marks in names are left as they are.
const IN_URL: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// Whether the text is the password, or has it where a URL or a connection string would.
fn holds_password(text: &str, password: &str) -> bool {
    [text, &percent_decode_str(text).decode_utf8_lossy()].iter().any(|text| {
        text.match_indices(password).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + password.len()..]);
            let is_in_url = before.ends_with(':') && after.starts_with('@');
            let starts = before.is_empty() || before.ends_with(['=', '\'', '"']);
            is_in_url || (starts && (after.is_empty() || after.starts_with([' ', '&', ';', '\'', '"'])))
        })
    })
}

/// The host, and if it is this machine, its other names.
fn with_aliases(name: &HostName) -> Vec<HostName> {
    const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
    let hosts = if LOOPBACK.contains(&name.host.as_str()) { LOOPBACK.to_vec() } else { vec![name.host.as_str()] };
    hosts.into_iter().map(|host| HostName { host: host.to_owned(), port: name.port }).collect()
}

/// Whether the text has the host where a URL or a connection string would, and with no other port.
fn names_host(text: &str, HostName { host, port }: &HostName) -> bool {
    let (text, host) = (text.to_lowercase(), host.to_lowercase());
    text.match_indices(&host).any(|(at, _)| {
        let (before, after) = (&text[..at], text[at + host.len()..].trim_start_matches(']'));
        let starts = before.is_empty() || before.ends_with("//") || before.ends_with(['@', '=', ',', '[', '\'', '"']);
        let ends = match after.strip_prefix(':') {
            Some(rest) => rest.split(|letter: char| !letter.is_ascii_digit()).next() == Some(&port.to_string()),
            // With nothing before it, `db/migrations` is a path.
            None => {
                after.is_empty()
                    || after.starts_with([',', ' ', '?', '&', ';', '\'', '"'])
                    || (after.starts_with('/') && at > 0)
            }
        };
        starts && ends
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_in_urls_and_connection_strings_but_not_in_paths() {
        for text in ["p/g", "postgres://u:p%2Fg@pooler/x", "host=h password=p/g user=u", "Password='p/g';"] {
            assert!(holds_password(text, "p/g"), "{text}");
        }
        assert!(!holds_password("/usr/p/g/bin:p/g:/bin", "p/g"));
    }

    #[test]
    fn a_host_is_found_in_urls_and_connection_strings_but_not_in_paths_or_with_another_port() {
        let host = HostName { host: "db".to_owned(), port: 5432 };
        for text in [
            "db",
            "DB:5432",
            "postgres://u:p@db/shop",
            "jdbc:postgresql://a,db:5432/x",
            "Host=db;Port=5432",
            "host='db' user=u",
        ] {
            assert!(names_host(text, &host), "{text}");
        }
        for text in [
            "/usr/lib/db/bin:/bin",
            "db/migrations",
            "redis://db:6379",
            "db:54321",
            "postgres://mydb/x",
            "http://db.example",
        ] {
            assert!(!names_host(text, &host), "{text}");
        }
    }
}
