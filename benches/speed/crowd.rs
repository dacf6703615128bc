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
    dialect::{Dialect, News},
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
    lease_ends: Option<Instant>,
    /// What its lease had left when a message came, at the worst. Zero is a lapse.
    least_left: Option<Duration>,
}

struct Tally {
    subscribers: Vec<Subscriber>,
    open: usize,
    last_change: SystemTime,
    revision: u64,
    failure: Option<String>,
}

impl Tally {
    fn hear(&mut self, first: usize, news: News, requested: Instant) {
        let subscriber = &mut self.subscribers[first + news.subscriber];
        subscriber.messages += 1;
        self.revision = news.revision;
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
    tally: Mutex<Tally>,
}

impl Crowd {
    /// Returns when all are open.
    pub fn gather(dialect: Dialect, address: &str, size: Size) -> Self {
        assert_eq!(size.subscribers % size.connections, 0);
        let subscribers = vec![Subscriber::default(); size.subscribers];
        let tally = Tally { subscribers, open: 0, last_change: SystemTime::now(), revision: 0, failure: None };
        let plan = Plan { dialect, address: address.to_owned(), size, tally: tally.into() };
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
