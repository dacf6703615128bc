//! The fast state of a host: what it is and what part it plays, which any poll can find changed.

use super::{name::HostName, problem::Reference, read_error::ReadError, replication::WalSender, verdict::Epoch};

/// One address of the database URL, as the latest poll found it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// Its address.
    pub name: HostName,
    /// What answered there, or why nothing did.
    pub server: Result<Server, ReadError>,
    /// Why the latest fresh login failed, although an older session still answers.
    pub login_error: Option<ReadError>,
}

impl Host {
    /// How a problem refers to it.
    pub fn reference(&self) -> Reference {
        Reference::Host(self.name.clone())
    }
}

/// A PostgreSQL server, as one session sees it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Server {
    /// Its major version, such as 18.
    pub major: u32,
    /// The database that the session is in.
    pub database: String,
    /// readygate's own role.
    pub login: String,
    /// Whether it is a standby.
    pub in_recovery: bool,
    /// Which run of which cluster it is. A standby's epoch has no timeline.
    pub epoch: Epoch,
    /// The setting of this name, as it was typed.
    pub synchronous_standby_names: String,
    /// Its replication connections. A primary's are read only if some are to be synchronous.
    pub senders: Vec<WalSender>,
    /// Whether it streams WAL from another server.
    pub is_receiving: bool,
    /// How many transaction ids are left. Every write needs one.
    pub transaction_ids: Headroom,
    /// How many multixact ids are left. A row that two transactions lock at once needs one.
    pub multixact_ids: Headroom,
}

/// How many ids of some kind PostgreSQL will still give out, unless the oldest tables are vacuumed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Headroom {
    /// At least 500 million.
    #[default]
    Ample,
    /// Fewer than 500 million, which is past the point where autovacuum's own failsafe should have helped.
    Low,
    /// None, so PostgreSQL refuses what needs one.
    Exhausted,
}

impl Headroom {
    /// From the age of the oldest id in use. PostgreSQL stops three million short of wrapping around.
    pub fn at_age(age: i32) -> Self {
        match (i32::MAX - 3_000_000).saturating_sub(age) {
            ..=0 => Self::Exhausted,
            1..500_000_000 => Self::Low,
            _ => Self::Ample,
        }
    }
}

/// Finds the primaries among `hosts`, with the one on the newest timeline first. One server that is listed under two
/// names counts once, since both names show the same epoch.
pub fn distinct_primaries<T>(hosts: impl IntoIterator<Item = T>, server: impl Fn(&T) -> &Server) -> Vec<T> {
    let mut primaries = Vec::<T>::new();
    for host in hosts {
        let is_listed = primaries.iter().any(|earlier| server(earlier).epoch == server(&host).epoch);
        if !server(&host).in_recovery && !is_listed {
            primaries.push(host);
        }
    }
    primaries.sort_by_key(|primary| std::cmp::Reverse(server(primary).epoch.timeline));
    primaries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_primary_is_found_once_and_the_newest_timeline_comes_first() {
        let server = |timeline: Option<u32>, started_unix_micros| Server {
            in_recovery: timeline.is_none(),
            epoch: Epoch { system_identifier: None, timeline, started_unix_micros },
            ..Server::default()
        };
        let hosts = [
            ("stale", server(Some(1), 10)),
            ("standby", server(None, 20)),
            ("promoted", server(Some(2), 30)),
            ("its alias", server(Some(2), 30)),
        ];
        let found: Vec<&str> = distinct_primaries(hosts, |(_, server)| server).iter().map(|(name, _)| *name).collect();
        assert_eq!(found, ["promoted", "stale"]);
    }
}
