//! One host of a database URL, with all that it takes to log in there.

use std::{net::IpAddr, path::PathBuf, sync::Arc};

use tokio::{sync::Mutex, time::Instant};
use tokio_postgres::Config;

use super::{options::without_observed_settings, password::Password, tls::Tls};

/// One host of a database URL, with the login.
#[derive(Clone)]
pub struct Address {
    /// Host and port alone: safe to show.
    pub name: String,
    pub(super) route: Route,
    /// All that stays the same from one login to the next.
    pub(super) config: Config,
    pub(super) password: Arc<Password>,
    /// None for a socket, and for `sslmode=disable`.
    pub(super) tls: Option<Arc<Tls>>,
    /// Held while the files are read, so that a hung mount costs one thread and not one for each login.
    pub(super) reading_files: Arc<Mutex<()>>,
    /// Those of the name's addresses that have lately not answered, and when.
    pub(super) silent: Arc<Mutex<Vec<(IpAddr, Instant)>>>,
}

impl Address {
    /// The same, for sessions whose settings are taken for the server's.
    pub(super) fn for_observing(mut self) -> Self {
        if let Some(options) = self.config.get_options() {
            self.config.options(without_observed_settings(options));
        }
        self
    }
}

/// Where the server is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Route {
    /// The folder of a Unix socket.
    Socket(PathBuf),
    /// `host` is what the certificate must name. With no `ip`, it is looked up at each login.
    Tcp { host: String, ip: Option<IpAddr> },
}

impl Route {
    /// A name counts as remote wherever it leads, since DNS must not be able to turn verification off.
    pub(super) fn is_remote(&self) -> bool {
        let Self::Tcp { host, ip } = self else { return false };
        let is_loopback = |ip: IpAddr| ip.to_canonical().is_loopback();
        let named_local = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_loopback);
        !(named_local && ip.is_none_or(is_loopback))
    }
}
