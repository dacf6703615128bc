//! Turns a database URL into one address for each host, so that all of them can be watched.

use std::{net::IpAddr, path::Path, sync::Arc, time::Duration};

use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslNegotiation},
};

use super::{
    address::Address,
    endpoint::Endpoint,
    libpq::shared_variables,
    passfile::PassfileKey,
    password::Password,
    tls::TlsSettings,
    url::{Environment, Settings, UrlError, wrong},
};
use crate::model::HostName;

const DEFAULT_PORT: u16 = 5432;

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
    let endpoint = match (host.strip_prefix('@'), ip) {
        (Some(abstract_name), None) => Endpoint::Socket(format!("\0{abstract_name}").into()),
        (None, None) if host.starts_with('/') => Endpoint::Socket(host.into()),
        (None, _) if host.contains('@') => return Err(UrlError::Unescaped),
        // `host= password=x` makes the password the host, and hosts are shown.
        _ if host.contains(|letter: char| !letter.is_alphanumeric() && !"._:%-".contains(letter)) => {
            return Err(wrong("host (or PGHOST) must be a name, an address or a socket's folder"));
        }
        _ => Endpoint::Tcp { host: host.to_owned(), ip: ip.or(host.parse().ok()) },
    };
    let user = match settings.get("user") {
        Some(user) => user.to_owned(),
        None => whoami::username().map_err(|_| wrong("user (or PGUSER) is needed, since this account has no name"))?,
    };
    let database = settings.get("dbname").unwrap_or(&user);
    let passfile_host = if host == default_socket_folder() { "localhost" } else { host };
    let wanted = PassfileKey([passfile_host, &port.to_string(), database, &user].map(str::to_owned));

    let mut config = driver_config(settings);
    config.user(&user).dbname(database).port(port);
    let shown = ip_text.as_deref().unwrap_or(host);
    Ok(Address {
        name: HostName { host: shown.to_owned(), port },
        config,
        password: Arc::new(Password::of(settings, password_file, wanted)),
        tls: TlsSettings::of(settings, &endpoint)?.map(Arc::new),
        endpoint,
        shared: shared_variables(settings).into(),
        reading_files: Arc::default(),
        silent: Arc::default(),
        resolved: Default::default(),
    })
}

/// libpq has one of these compiled in: the first in Linux distributions, the second elsewhere.
fn default_socket_folder() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    if Path::new(PACKAGED).is_dir() { PACKAGED } else { "/tmp" }
}

fn driver_config(settings: &Settings) -> Config {
    let mut config = Config::new();
    if let Some(options) = settings.get("options") {
        config.options(options);
    }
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

#[cfg(test)]
mod tests;
