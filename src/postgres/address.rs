//! Splits a database URL into one address for each host, so that all can be watched.

use std::time::Duration;

use tokio_postgres::{Config, config::Host};

use super::STEP_DEADLINE;

const DEFAULT_PORT: u16 = 5432;

/// One host of a database URL, with the login.
#[derive(Clone)]
pub struct Address {
    /// Host and port alone: safe to show.
    pub name: String,
    pub(super) config: Config,
}

/// Why a database URL cannot be used. It never quotes the URL, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    /// It does not parse.
    #[error("the database URL is not valid{0}; expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE")]
    Malformed(String),
    /// It has no host.
    #[error("the database URL names no host")]
    NoHost,
    /// A stray `@` has put part of the password where the host belongs.
    #[error("the database URL has more than one @; write an @ in the user or password as %40")]
    UnescapedAt,
    /// The lists of hosts, addresses and ports do not line up.
    #[error("the database URL has different numbers of hosts and ports")]
    UnevenLists,
}

/// Each host of the URL, once.
pub fn addresses(url: &str) -> Result<Vec<Address>, UrlError> {
    let all: Config = url.trim().parse().map_err(|error| UrlError::Malformed(faulty_option(&error)))?;
    let (hosts, ips, ports) = (all.get_hosts(), all.get_hostaddrs(), all.get_ports());
    let count = hosts.len().max(ips.len());
    if count == 0 {
        return Err(UrlError::NoHost);
    }
    if ![0, count].contains(&hosts.len()) || ![0, count].contains(&ips.len()) || ![0, 1, count].contains(&ports.len()) {
        return Err(UrlError::UnevenLists);
    }
    let mut addresses = Vec::<Address>::new();
    for at in 0..count {
        let mut config = login_of(&all);
        let port = *ports.get(at).or(ports.first()).unwrap_or(&DEFAULT_PORT);
        let mut host = match hosts.get(at) {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        if host.contains('@') || all.get_dbname().is_some_and(|name| name.contains('@') && name.contains('/')) {
            return Err(UrlError::UnescapedAt);
        }
        if !host.is_empty() {
            config.host(&host);
        }
        if let Some(ip) = ips.get(at) {
            config.hostaddr(*ip);
            host = ip.to_string();
        }
        config.port(port);
        let name = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        if addresses.iter().all(|earlier| earlier.name != name) {
            addresses.push(Address { name, config });
        }
    }
    Ok(addresses)
}

/// `target_session_attrs` is dropped, because standbys are watched too.
fn login_of(all: &Config) -> Config {
    let mut config = Config::new();
    all.get_user().map(|user| config.user(user));
    all.get_password().map(|password| config.password(password));
    all.get_dbname().map(|name| config.dbname(name));
    all.get_options().map(|options| config.options(options));
    config
        .application_name(all.get_application_name().unwrap_or("readygate"))
        .ssl_mode(all.get_ssl_mode())
        .channel_binding(all.get_channel_binding())
        .connect_timeout(STEP_DEADLINE)
        // These end an abandoned connection to a host that is gone.
        .keepalives_idle(Duration::from_secs(10))
        .keepalives_interval(Duration::from_secs(5))
        .keepalives_retries(3)
        .tcp_user_timeout(Duration::from_secs(25));
    config
}

/// The option that the driver refused, if it is a known one: an unknown word may be part of a password.
fn faulty_option(error: &tokio_postgres::Error) -> String {
    const OPTIONS: [&str; 8] =
        ["sslmode", "sslrootcert", "sslcert", "sslkey", "passfile", "target_session_attrs", "port", "hostaddr"];
    let cause = std::error::Error::source(error).map(ToString::to_string).unwrap_or_default();
    let named = OPTIONS.iter().find(|option| cause.contains(&format!("`{option}`")));
    named.map(|option| format!(": its {option} is wrong or not supported")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(url: &str) -> Result<Vec<String>, UrlError> {
        Ok(addresses(url)?.into_iter().map(|address| address.name).collect())
    }

    #[test]
    fn every_host_gets_its_own_port() {
        assert_eq!(names("postgresql://u@a:1,b,[::1]:3,a:1/db").unwrap(), ["a:1", "b:5432", "[::1]:3"]);
        assert_eq!(names("host=a,b port=7 user=u\n").unwrap(), ["a:7", "b:7"]);
        assert_eq!(names("postgresql://u@/db?host=/run/pg").unwrap(), ["/run/pg:5432"]);
    }

    #[test]
    fn no_error_repeats_any_of_the_password() {
        for url in [
            "postgresql://u:p@hunter2@db/x",
            "postgresql://u:hunter2/x",
            "host=a password=p hunter2=x",
            "mysql://u:hunter2@db",
        ] {
            let message = names(url).unwrap_err().to_string();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
