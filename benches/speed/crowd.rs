//! Many subscribers, and what each has heard.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    client,
    dialect::{Dialect, News, readygate_request_for},
    lab::eventually,
    listener::Listener,
};

/// Connections that set up at a time, outside a stampede. More would overflow the peers' listen queues.
const ORDERLY: usize = 8;

#[derive(Clone, Copy)]
pub struct Size {
    pub subscribers: usize,
    pub connections: usize,
}

impl Size {
    pub fn on(subscribers: usize, connections: usize) -> Self {
        Self { subscribers, connections: connections.min(subscribers) }
    }

    /// A connection each, as a real fleet has.
    pub fn fleet(subscribers: usize) -> Self {
        Self::on(subscribers, subscribers)
    }
}

#[derive(Clone, Default)]
struct Subscriber {
    open: bool,
    messages: usize,
    revision: u64,
    lease_ends: Option<Instant>,
    /// What its lease had left when a message came, at the worst. Zero is a lapse.
    least_left: Option<Duration>,
}

struct Tally {
    subscribers: Vec<Subscriber>,
    open: usize,
    last_change: SystemTime,
    /// The highest revision that any has heard, and when the last heard a new one.
    revision: u64,
    last_revised: SystemTime,
    failure: Option<String>,
}

impl Tally {
    fn hear(&mut self, first: usize, news: News, requested: Instant) {
        let subscriber = &mut self.subscribers[first + news.subscriber];
        subscriber.messages += 1;
        if std::mem::replace(&mut subscriber.revision, news.revision) != news.revision {
            self.revision = self.revision.max(news.revision);
            self.last_revised = SystemTime::now();
        }
        if std::mem::replace(&mut subscriber.open, news.open) != news.open {
            self.open = if news.open { self.open + 1 } else { self.open - 1 };
            self.last_change = SystemTime::now();
        }
        let left = if news.closings > 0 { Some(Duration::ZERO) } else { subscriber.left() };
        subscriber.least_left = left.into_iter().chain(subscriber.least_left).min();
        subscriber.lease_ends = subscriber.lease_ends.max(news.lease.map(|lease| requested + lease));
    }
}

impl Subscriber {
    fn left(&self) -> Option<Duration> {
        self.lease_ends.map(|ends| ends.saturating_duration_since(Instant::now()))
    }
}

/// It leaves when dropped.
pub struct Crowd {
    plan: Arc<Plan>,
    connections: Vec<AbortOnDropHandle<()>>,
}

struct Plan {
    dialect: Dialect,
    address: String,
    size: Size,
    /// The role that each connection asks about, if they name any.
    roles: Vec<String>,
    tally: Mutex<Tally>,
}

impl Crowd {
    /// Returns when all are open.
    pub fn gather(dialect: Dialect, address: &str, size: Size) -> Self {
        Self::start(dialect, address, size, Vec::new())
    }

    /// A connection to readygate for each of these roles.
    pub fn of_roles(address: &str, roles: Vec<String>) -> Self {
        Self::start(Dialect::Readygate, address, Size::fleet(roles.len()), roles)
    }

    fn start(dialect: Dialect, address: &str, size: Size, roles: Vec<String>) -> Self {
        assert_eq!(size.subscribers % size.connections, 0);
        let subscribers = vec![Subscriber::default(); size.subscribers];
        let now = SystemTime::now();
        let tally = Tally { subscribers, open: 0, last_change: now, revision: 0, last_revised: now, failure: None };
        let plan = Plan { dialect, address: address.to_owned(), size, roles, tally: tally.into() };
        let mut crowd = Self { plan: plan.into(), connections: Vec::new() };
        crowd.connect(ORDERLY);
        crowd.wait_until_all(true);
        crowd
    }

    /// Every connection is dropped and made again. Subscribers keep their leases meanwhile, as real clients do.
    pub fn stampede(&mut self) {
        self.connections.clear();
        self.connect(self.plan.size.connections);
    }

    /// When the last of them heard.
    #[track_caller]
    pub fn wait_until_all(&self, open: bool) -> SystemTime {
        let wanted = if open { self.plan.size.subscribers } else { 0 };
        eventually(if open { "all are open" } else { "all are closed" }, || self.tally().open == wanted);
        self.tally().last_change
    }

    /// When the last of them heard a revision later than this.
    pub fn wait_until_all_are_past(&self, revision: u64) -> SystemTime {
        eventually("all have a new verdict", || self.tally().subscribers.iter().all(|it| it.revision > revision));
        self.tally().last_revised
    }

    pub fn revision(&self) -> u64 {
        self.tally().revision
    }

    pub fn fewest_messages(&self) -> usize {
        self.tally().subscribers.iter().map(|subscriber| subscriber.messages).min().unwrap()
    }

    /// For each subscriber, the least that its lease has had left. Zero is a lapse or a closing.
    pub fn least_left(&self) -> Vec<Duration> {
        let least = |subscriber: &Subscriber| subscriber.left().into_iter().chain(subscriber.least_left).min().unwrap();
        self.tally().subscribers.iter().map(least).collect()
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        let failure = self.plan.tally.lock().unwrap().failure.clone();
        assert_eq!(failure, None, "a subscriber of {} failed", self.plan.dialect.name());
        self.plan.tally.lock().unwrap()
    }

    fn connect(&mut self, at_a_time: usize) {
        let turns = Arc::new(Semaphore::new(at_a_time));
        let connect = |number| {
            let (plan, turns) = (self.plan.clone(), turns.clone());
            client::spawn(async move { plan.note(plan.keep_connection(number, &turns).await) })
        };
        self.connections = (0..self.plan.size.connections).map(connect).collect();
    }
}

impl Plan {
    async fn keep_connection(&self, number: usize, turns: &Semaphore) -> Result<()> {
        let per_connection = self.size.subscribers / self.size.connections;
        let per_stream = if self.dialect == Dialect::EtcdShared { per_connection } else { 1 };
        let (method, request) = self.dialect.watch();
        let request = self.roles.get(number).map_or(request, |role| readygate_request_for(role));
        let streams = per_connection / per_stream;

        let mut turn = Some(turns.acquire().await?);
        let mut listener = Listener::connect(&self.address).await?;
        let requested = Instant::now();
        listener.call(method, &request.repeat(per_stream), self.dialect.streams_requests(), streams).await?;
        loop {
            let (stream, messages) = listener.next().await?;
            turn.take();
            for message in messages {
                let news = self.dialect.read(message)?;
                self.tally.lock().unwrap().hear(number * per_connection + stream * per_stream, news, requested);
            }
        }
    }

    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.tally.lock().unwrap().failure.get_or_insert_with(|| format!("{error:#}"));
        }
    }
}
