//! One host of a database URL, with all that it takes to log in there.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};
use tokio_postgres::Config;

use super::{endpoint::Endpoint, options::without_observed_settings, password::Password, tls::TlsSettings};
use crate::model::HostName;

/// One host of a database URL, with the login.
#[derive(Clone)]
pub struct Address {
    /// Its host and port, which are safe to show.
    pub name: HostName,
    pub(super) endpoint: Endpoint,
    /// All that stays the same from one login to the next.
    pub(super) config: Config,
    pub(super) password: Arc<Password>,
    /// There is no TLS for a socket, or with `sslmode=disable`.
    pub(super) tls: Option<Arc<TlsSettings>>,
    /// The URL's other settings, by the names of libpq's variables.
    pub(super) shared: Arc<BTreeMap<&'static str, String>>,
    /// Held while the files are read, so that a hung mount costs one thread and not one for each login.
    pub(super) reading_files: Arc<Mutex<()>>,
    /// Those of the name's addresses that have lately not answered, and when.
    pub(super) silent: Arc<Mutex<Vec<(IpAddr, Instant)>>>,
    /// What the name led to at the last lookup that succeeded.
    pub(super) resolved: watch::Sender<Vec<IpAddr>>,
}

impl Address {
    /// The name of the database.
    pub fn database(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }

    /// The role that logs in.
    pub fn user(&self) -> &str {
        self.config.get_user().unwrap_or_default()
    }

    /// The same database, for another login.
    pub fn for_login(&self, user: &str, password: Option<String>) -> Self {
        let mut other = Self { password: Arc::new(password.map_or(Password::None, Password::Given)), ..self.clone() };
        other.config.user(user);
        other
    }

    /// This address, for sessions whose settings are taken for the server's.
    pub(in crate::postgres) fn for_observing(mut self) -> Self {
        if let Some(options) = self.config.get_options() {
            self.config.options(without_observed_settings(options));
        }
        self
    }
}
