//! Finds the one primary among some hosts, for the commands that need a single session.

use futures_util::future::join_all;

use super::{
    connect::{Address, Session},
    poll::describe,
    transaction::{PROBE, read_only},
};
use crate::{
    contract::SUPPORTED_MAJORS,
    model::{HostName, ReadError, Server, distinct_primaries},
};

/// Why there is no host to use.
#[derive(Debug, thiserror::Error)]
pub enum NoPrimary {
    /// This holds what is wrong with each host.
    #[error("no host in the database URL answered as a primary")]
    None(Vec<(HostName, NotPrimary)>),
    /// One of these is stale, and its rows would look just as good.
    #[error("more than one host says that it is the primary: {}", .0.iter().map(HostName::to_string).collect::<Vec<_>>().join(", "))]
    Several(Vec<HostName>),
    /// This holds the primary's major version.
    #[error("the primary runs PostgreSQL {0}, and readygate supports {min} to {max}",
        min = SUPPORTED_MAJORS.start(), max = SUPPORTED_MAJORS.end())]
    Unsupported(u32),
}

impl NoPrimary {
    /// What is wrong with each host, if none is a primary.
    pub fn by_host(&self) -> Vec<String> {
        let Self::None(hosts) = self else { return Vec::new() };
        let in_words = |(host, why): &(HostName, NotPrimary)| match why {
            NotPrimary::Standby => format!("{host} is a standby"),
            NotPrimary::Unreadable(error) => format!("{host}: {error}"),
        };
        hosts.iter().map(in_words).collect()
    }

    /// Its message, followed by what is wrong with each host.
    pub fn in_full(&self) -> String {
        [vec![self.to_string()], self.by_host()].concat().join("; ")
    }
}

/// Why one host is not the primary.
#[derive(Debug)]
pub enum NotPrimary {
    /// It is in recovery.
    Standby,
    /// It did not answer.
    Unreadable(ReadError),
}

impl Session {
    /// Logs in to every host at once, and keeps the session on the primary. A host that does not answer is passed
    /// over, as the old primary must be after a failover.
    pub async fn on_the_primary(addresses: &[Address]) -> Result<(Self, Server, &Address), NoPrimary> {
        let ask = async |address| {
            let session = Self::open(address).await?;
            let (server, _) = read_only(&session, PROBE, describe(&session)).await?;
            Ok((session, server))
        };
        let (mut answered, mut others) = (Vec::new(), Vec::new());
        for (address, answer) in addresses.iter().zip(join_all(addresses.iter().map(ask)).await) {
            let name = address.name.clone();
            match answer {
                Ok((_, server)) if server.in_recovery => others.push((name, NotPrimary::Standby)),
                Ok((session, server)) => answered.push((address, session, server)),
                Err(error) => others.push((name, NotPrimary::Unreadable(error))),
            }
        }
        match <[_; 1]>::try_from(distinct_primaries(answered, |(.., server)| server)) {
            Ok([(address, session, server)]) => Ok((session, server, address)),
            Err(none) if none.is_empty() => Err(NoPrimary::None(others)),
            Err(several) => {
                Err(NoPrimary::Several(several.into_iter().map(|(address, ..)| address.name.clone()).collect()))
            }
        }
    }
}
