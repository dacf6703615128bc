//! Where a server listens.

use std::{net::IpAddr, path::PathBuf};

/// Where the server is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Endpoint {
    /// The folder of a Unix socket.
    Socket(PathBuf),
    /// `host` is what the certificate must name. With no `ip`, it is looked up at each login.
    Tcp { host: String, ip: Option<IpAddr> },
}

impl Endpoint {
    /// Whether it is beyond this machine. A name counts as remote wherever it leads, since DNS must not be able to turn verification off.
    pub(super) fn is_remote(&self) -> bool {
        let Self::Tcp { host, ip } = self else { return false };
        let is_loopback = |ip: IpAddr| ip.to_canonical().is_loopback();
        let named_local = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_loopback);
        !(named_local && ip.is_none_or(is_loopback))
    }
}
