//! The cluster, the audit and the gate together, through seeded schedules of faults on a simulated clock.

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use tokio::{sync::watch, time::Instant};

use super::{Contracts, cluster::Cluster, tracker::Tracker};
use crate::{
    audit::snapshot::{Catalog, Contents, Host, Scope, Server, Sighting},
    contract::Contract,
    postgres::{Report, STEP_DEADLINE},
    verdict::{Epoch, FindingKind, Subject},
};

const SCHEDULES: u64 = 10_000;
const LEASE: Duration = Duration::from_secs(5);
const FAULTS_END: Duration = Duration::from_secs(14);
/// The longest hold on a flapping gate, and a few rests.
const CONVERGES_WITHIN: Duration = Duration::from_secs(7);

/// What is really so of one host.
#[derive(Clone, Copy, Default)]
struct Truth {
    down: bool,
    silent: bool,
    /// `None` on a standby.
    timeline: Option<u32>,
    started: i64,
    drifted: bool,
    locked: bool,
    lacks_synchronous_standby: bool,
}

impl Truth {
    fn is_sound(self) -> bool {
        self.timeline.is_some()
            && !(self.down || self.silent || self.drifted || self.locked || self.lacks_synchronous_standby)
    }

    fn epoch(self) -> Epoch {
        Epoch { system_identifier: Some("7".to_owned()), timeline: self.timeline, started_unix_micros: self.started }
    }

    fn seen(self, host: usize, began: Instant) -> Report {
        let synchronous_standby_names = if self.lacks_synchronous_standby { "absent" } else { "" }.to_owned();
        let server = Server {
            major: 18,
            in_recovery: self.timeline.is_none(),
            epoch: self.epoch(),
            synchronous_standby_names,
            ..Server::default()
        };
        let schemas = (!self.drifted).then(|| ("s".to_owned(), Default::default())).into_iter().collect();
        let catalog = if self.locked {
            Err(FindingKind::LockHeld.into())
        } else {
            Ok(Arc::new(Catalog { schemas, ..Catalog::default() }))
        };
        let contents = self.timeline.map(|_| Contents {
            scope: Arc::new(Scope { schemas: ["s".to_owned()].into(), ..Scope::default() }),
            histories: Default::default(),
            capabilities: Default::default(),
            catalog,
        });
        let sighting = match self {
            Self { silent: true, .. } => Err(FindingKind::HostSilent.into()),
            Self { down: true, .. } => Err(FindingKind::HostUnreachable.into()),
            _ => Ok(Arc::new(Sighting { server, contents, login_trouble: None })),
        };
        Report::instant(Host { name: host.to_string(), sighting }, began)
    }
}

struct World {
    random: Rng,
    hosts: Vec<Truth>,
    newest_timeline: u32,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut hosts: Vec<Truth> =
            (0..random.i64(1..=3)).map(|started| Truth { started, ..Truth::default() }).collect();
        hosts[0].timeline = Some(1);
        Self { random, hosts, newest_timeline: 1 }
    }

    fn inject_fault(&mut self) {
        let victim = self.random.usize(..self.hosts.len());
        let host = &mut self.hosts[victim];
        match self.random.u8(..10) {
            0 => (host.down, host.started) = (!host.down, host.started + 10),
            1 => host.silent ^= true,
            2 => host.drifted ^= true,
            3 => host.locked ^= true,
            4 => host.lacks_synchronous_standby ^= true,
            // Promoted, with nobody fenced.
            5 => {
                self.newest_timeline += 1;
                host.timeline = Some(self.newest_timeline);
            }
            6 => host.timeline = None,
            // Back from an old backup.
            7 => host.timeline = Some(self.random.u32(1..=self.newest_timeline)),
            _ => *host = Truth { timeline: host.timeline, started: host.started, ..Truth::default() },
        }
    }

    fn heal(&mut self) {
        self.hosts.iter_mut().for_each(|host| *host = Truth { started: host.started, ..Truth::default() });
        self.hosts[0].timeline = Some(self.newest_timeline);
    }

    fn pause(&mut self, longest_millis: u64) -> Duration {
        Duration::from_millis(self.random.u64(1..longest_millis))
    }

    /// A look that begins at `began`: when it is reported, and what it finds.
    fn look(&mut self, host: usize, began: Instant, calm: bool) -> Look {
        let truth = self.hosts[host];
        // Now and then the observer itself stalls, for longer than a lease.
        let stall = if !calm && self.random.u8(..40) == 0 { 7000 } else { 50 };
        Look { host, began, reported: began + if truth.silent { STEP_DEADLINE } else { self.pause(stall) }, truth }
    }
}

#[derive(Clone, Copy)]
struct Look {
    host: usize,
    began: Instant,
    reported: Instant,
    truth: Truth,
}

/// Runs one schedule, and gives the number of closings.
fn simulate(seed: u64, contracts: &Contracts) -> u64 {
    let mut world = World::new(seed);
    let mut cluster = Cluster::new(world.hosts.len());
    let (publisher, statuses) = watch::channel(None);
    let mut tracker = Tracker::new(Subject::new("a@1"), contracts, &Default::default(), LEASE, publisher);
    let start = Instant::now();
    let mut under_way: Vec<Look> = (0..world.hosts.len()).map(|host| world.look(host, start, false)).collect();
    let mut reported = Vec::<Look>::new();
    let (mut next_fault, mut calm_since) = (start + world.pause(3000), None);
    let (mut revision, mut highest_ready) = (0, None);

    loop {
        let look = *under_way.iter().min_by_key(|look| look.reported).unwrap();
        // Subscribers also read between reports, and the monitor may be late to wake for the end of a lease.
        let lease_end = tracker.lease_end().filter(|end| *end < look.reported);
        if let (Some(end), Some(status)) = (lease_end, &*statuses.borrow()) {
            assert!(!status.verdict_at(end).is_ready(), "seed {seed}: ready past the lease");
        }
        let now = look.reported;
        reported.push(look);
        if let Some(observation) = cluster.record(look.host, look.truth.seen(look.host, look.began)) {
            tracker.observe(&observation, now);
        }
        tracker.publish(&mut revision, &mut Default::default(), now);

        if let Some(status) = &*statuses.borrow() {
            let verdict = status.verdict_at(now);
            if verdict.is_ready() {
                let lease = status.lease_at(now).unwrap();
                let basis = reported
                    .iter()
                    .rev()
                    .find(|look| look.began == lease.began && Some(look.truth.epoch()) == verdict.epoch);
                assert!(
                    basis.is_some_and(|look| look.truth.is_sound() && now < look.began + LEASE),
                    "seed {seed}: ready with no basis"
                );
                let timeline = verdict.epoch.as_ref().unwrap().timeline;
                assert!(timeline >= highest_ready, "seed {seed}: the timeline went back");
                highest_ready = timeline;

                let latest =
                    (0..world.hosts.len()).filter_map(|host| reported.iter().rev().find(|look| look.host == host));
                let primaries =
                    latest.filter(|look| look.truth.timeline.is_some() && !look.truth.down && !look.truth.silent);
                assert!(primaries.count() <= 1, "seed {seed}: ready with two primaries in sight");
            }
            if calm_since.is_some_and(|since| now >= since + CONVERGES_WITHIN) {
                assert!(verdict.is_ready(), "seed {seed}: never converged: {verdict:?}");
                return verdict.closings;
            }
        }

        while next_fault <= now && calm_since.is_none() {
            world.inject_fault();
            next_fault += world.pause(3000);
        }
        if now >= start + FAULTS_END && calm_since.is_none() {
            world.heal();
            // Looks that are under way may still stall, and bring old news.
            calm_since = under_way.iter().map(|look| look.reported).max();
        }
        let rest = world.pause(900);
        under_way[look.host] = world.look(look.host, now + rest, calm_since.is_some());
    }
}

#[test]
fn ready_always_has_a_fresh_basis_never_goes_back_and_returns_when_faults_stop() {
    let text = "format = 1\nname = 'a'\nversion = '1'\npostgresql = { min = 16, max = 18 }\nschemas = ['s']";
    let contracts = Contracts::from_iter([text.parse::<Contract>().unwrap()]);
    let closings: u64 = (0..SCHEDULES).map(|seed| simulate(seed, &contracts)).sum();
    assert!(closings > SCHEDULES / 2, "the faults closed the gate only {closings} times, which tests too little");
}
