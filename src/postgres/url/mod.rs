//! Reads a database URL as libpq does, into one address for each host, so that all can be watched.

mod keywords;
mod service;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;

use std::{net::IpAddr, path::Path, sync::Arc, time::Duration};

use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslNegotiation},
};

use self::settings::Environment;
pub(super) use self::settings::Settings;
use super::{Address, address::Route, passfile::Wanted, password::Password, tls::Tls};
use crate::secrets::SecretError;

const DEFAULT_PORT: u16 = 5432;

/// Why a database URL cannot be used. It never quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    /// It does not parse.
    #[error("the database URL is not valid; expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE or key=value pairs")]
    Malformed,
    /// A character of the password has been taken for syntax.
    #[error("the database URL has a stray @, / or %; in a name or password, write them as %40, %2F and %25")]
    Unescaped,
    /// The lists of hosts, addresses and ports do not line up.
    #[error("the database URL has different numbers of hosts and ports")]
    UnevenLists,
    /// It is not named, since it may be part of a password.
    #[error("the database URL has a keyword that psql does not know; check its spelling, and the password's quoting")]
    UnknownKeyword,
    /// A keyword of another driver.
    #[error("the database URL has {0}, which psql does not know; remove it")]
    Foreign(&'static str),
    /// With the keyword and what is wrong, but never the value.
    #[error("in the database URL, {0}")]
    Setting(String),
    /// A file that it leads to.
    #[error(transparent)]
    File(#[from] SecretError),
}

/// Each host of the URL, once, with the `PG*` variables filling the gaps. Every file that a login needs is tried.
pub fn addresses(url: &str, password_file: Option<&Path>) -> Result<Vec<Address>, UrlError> {
    addresses_in(&Environment::of_process(), url, password_file)
}

fn addresses_in(environment: &Environment, url: &str, password_file: Option<&Path>) -> Result<Vec<Address>, UrlError> {
    let settings = Settings::of(url, environment)?;
    let list = |keyword| settings.get(keyword).map_or(Vec::new(), |list| list.split(',').collect());
    let (hosts, ips, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(ips.len()).max(1);
    if ![0, count].contains(&hosts.len()) || ![0, count].contains(&ips.len()) || ![0, 1, count].contains(&ports.len()) {
        return Err(UrlError::UnevenLists);
    }
    let mut addresses = Vec::<Address>::new();
    for at in 0..count {
        let [host, ip, port] = [hosts.get(at), ips.get(at), ports.get(at).or(ports.first())]
            .map(|item| item.copied().filter(|item| !item.is_empty()));
        let ip = ip.map(str::parse).transpose().map_err(|_| wrong("hostaddr (or PGHOSTADDR) must be an IP address"))?;
        let port = port.map_or(Some(DEFAULT_PORT), |port| port.trim().parse().ok().filter(|port| *port != 0));
        let port = port.ok_or_else(|| wrong("port (or PGPORT) must be a number from 1 to 65535"))?;
        let address = address(&settings, host, ip, port, password_file)?;
        if addresses.iter().all(|earlier| earlier.name != address.name) {
            address.read_files()?;
            addresses.push(address);
        }
    }
    Ok(addresses)
}

fn address(
    settings: &Settings,
    host: Option<&str>,
    ip: Option<IpAddr>,
    port: u16,
    password_file: Option<&Path>,
) -> Result<Address, UrlError> {
    let ip_text = ip.map(|ip| ip.to_string());
    let host = host.or(ip_text.as_deref()).unwrap_or_else(|| default_socket_folder());
    let route = match (host.strip_prefix('@'), ip) {
        (Some(abstract_name), None) => Route::Socket(format!("\0{abstract_name}").into()),
        (None, None) if host.starts_with('/') => Route::Socket(host.into()),
        (None, _) if host.contains('@') => return Err(UrlError::Unescaped),
        // `host= password=x` makes the password the host, and hosts are shown.
        _ if host.contains(|letter: char| !letter.is_alphanumeric() && !"._:%-".contains(letter)) => {
            return Err(wrong("host (or PGHOST) must be a name, an address or a socket's folder"));
        }
        _ => Route::Tcp { host: host.to_owned(), ip: ip.or(host.parse().ok()) },
    };
    let user = match settings.get("user") {
        Some(user) => user.to_owned(),
        None => whoami::username().map_err(|_| wrong("user (or PGUSER) is needed, since this account has no name"))?,
    };
    let database = settings.get("dbname").unwrap_or(&user);
    let passfile_host = if host == default_socket_folder() { "localhost" } else { host };
    let wanted = Wanted([passfile_host, &port.to_string(), database, &user].map(str::to_owned));

    let mut config = driver_config(settings);
    config.user(&user).dbname(database).port(port);
    let shown = ip_text.as_deref().unwrap_or(host);
    Ok(Address {
        name: if shown.contains(':') { format!("[{shown}]:{port}") } else { format!("{shown}:{port}") },
        config,
        password: Arc::new(Password::of(settings, password_file, wanted)),
        tls: Tls::of(settings, &route)?.map(Arc::new),
        route,
        reading_files: Arc::default(),
        silent: Arc::default(),
    })
}

/// libpq has one of these compiled in: the first in Linux distributions, the second elsewhere.
fn default_socket_folder() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    if Path::new(PACKAGED).is_dir() { PACKAGED } else { "/tmp" }
}

fn driver_config(settings: &Settings) -> Config {
    let mut config = Config::new();
    settings.get("options").map(|options| config.options(options));
    if settings.is("sslnegotiation", "direct") {
        config.ssl_negotiation(SslNegotiation::Direct);
    }
    for (value, binding) in [("disable", ChannelBinding::Disable), ("require", ChannelBinding::Require)] {
        if settings.is("channel_binding", value) {
            config.channel_binding(binding);
        }
    }
    let name = settings.get("application_name").or(settings.get("fallback_application_name"));
    config
        .application_name(name.unwrap_or("readygate"))
        // These end an abandoned connection to a host that is gone.
        .keepalives_idle(Duration::from_secs(10))
        .keepalives_interval(Duration::from_secs(5))
        .keepalives_retries(3)
        .tcp_user_timeout(Duration::from_secs(25));
    config
}

/// A setting that cannot be used.
pub(super) fn wrong(problem: &str) -> UrlError {
    UrlError::Setting(problem.to_owned())
}
