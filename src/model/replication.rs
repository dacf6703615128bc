//! What is known of replication and of the write-ahead log.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::name::HostName;

/// A connection that a server sends WAL to.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct WalSender {
    /// The process that sends.
    pub pid: i32,
    /// The application name, by which `synchronous_standby_names` picks it.
    pub name: String,
    /// Whether it decodes changes for a subscriber, and so is no standby of the URL.
    pub is_logical: bool,
}

/// Whether a standby keeps up with the primary. One that is far behind, but still moving, does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Following {
    /// It has all that there is, or is getting more.
    Advancing,
    /// It receives WAL, but has stopped replaying it.
    NotReplaying,
    /// It has stopped receiving WAL.
    NotReceiving,
}

/// The one host that a snapshot is about, on a target that vouches for reading.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reader {
    /// Its address.
    pub host: HostName,
    /// How it stands to the primary.
    pub lag: Lag,
}

/// What is known of how far a standby is behind. It holds no number, so that it changes only when a verdict might.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lag {
    /// It is known to have all that the primary had `max_lag` ago.
    Within,
    /// It is known not to.
    Exceeded,
    /// Neither is known, as when the primary has been out of sight for that long.
    Unknown,
    /// It has WAL that the primary never had.
    Diverged,
    /// It is of another cluster than the primary.
    Stranger,
}

/// Why commits that were seen on an earlier primary may not be on this one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// Its timeline forked before a position that was seen on an earlier one.
    ForkedEarly {
        /// That earlier timeline.
        timeline: u32,
    },
    /// Its cluster is back, after another had taken its place.
    ClusterReturned,
}

/// What the hosts' WAL positions have shown over time. A single poll shows none of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WalEvidence {
    /// The primaries, by host, that have lacked WAL which was seen on their own timeline.
    pub rewound: BTreeSet<HostName>,
    /// Why the audited primary may lack commits that were seen earlier.
    pub loss: Option<Loss>,
    /// The hosts that are streaming standbys and whose positions can be read.
    pub standbys: BTreeMap<HostName, Following>,
    /// The primary's senders that have a physical slot, by pid. A slot shows nothing of replay.
    pub slots: BTreeMap<i32, Following>,
    /// Whether a commit waits on standbys that are getting no nearer to it. Seen only with `pg_read_all_stats`.
    pub commits_stalled: Option<bool>,
}
