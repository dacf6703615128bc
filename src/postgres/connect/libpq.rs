//! One address as libpq's variables, for PostgreSQL's own programs.

use std::{collections::BTreeMap, ffi::OsString, os::unix::ffi::OsStringExt};

use super::{
    address::Address,
    endpoint::Endpoint,
    tls::Mode,
    url::{Keyword, Settings},
};
use crate::secrets::SecretError;

/// These say where to log in and as whom, which an [`Address`] has already worked out for one host.
const SETTLED: [&str; 8] = ["host", "hostaddr", "port", "dbname", "user", "password", "passfile", "service"];

/// libpq passes over a password file that does not exist, and then does not read `~/.pgpass`.
pub const NO_PASSFILE: &str = "/nonexistent";

/// The name of every variable by which libpq chooses a server, a login or their settings.
pub fn libpq_variable_names() -> impl Iterator<Item = &'static str> {
    let of_keywords = Keyword::all().iter().filter_map(|keyword| keyword.variable);
    of_keywords.chain(["PGSERVICEFILE", "PGREQUIRESSL", "PGTARGETSESSIONATTRS", "PGLOADBALANCEHOSTS"])
}

/// The settings that are the same for every host, by their variables.
pub(super) fn shared_variables(settings: &Settings) -> BTreeMap<&'static str, String> {
    let shared = Keyword::all().iter().filter(|keyword| !SETTLED.contains(&keyword.name));
    shared.filter_map(|keyword| Some((keyword.variable?, settings.get(keyword.name)?.to_owned()))).collect()
}

impl Address {
    /// The variables with which libpq logs in here as readygate does, with TLS as strict. They may hold the password.
    pub fn libpq_variables(&self) -> Result<BTreeMap<&'static str, OsString>, SecretError> {
        let mut variables: BTreeMap<_, OsString> = self.shared.iter().map(|(name, it)| (*name, it.into())).collect();
        let mut set = |name, value: &str| variables.insert(name, value.into());
        match &self.endpoint {
            Endpoint::Socket(_) => set("PGHOST", &self.name.host),
            Endpoint::Tcp { host, ip } => {
                if let Some(ip) = ip {
                    set("PGHOSTADDR", &ip.to_string());
                }
                set("PGHOST", host)
            }
        };
        set("PGPORT", &self.name.port.to_string());
        set("PGUSER", self.user());
        set("PGDATABASE", self.database());
        set("PGPASSFILE", NO_PASSFILE);
        set("PGSSLMODE", self.tls.as_ref().map_or(Mode::Disable, |tls| tls.mode).into());
        if self.tls.as_ref().is_some_and(|tls| tls.trusts_the_system()) {
            set("PGSSLROOTCERT", "system");
        }
        variables.extend(self.password.read()?.map(|password| ("PGPASSWORD", OsString::from_vec(password))));
        Ok(variables)
    }
}
