//! Subscribers, each with its own connection to each server, and a few that also write.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use readygate::{
    client::{Activation, Gate},
    verdict::Subject,
};
use tokio::{runtime::Runtime, time::sleep};
use tokio_postgres::{NoTls, types::Type};

use crate::lab::{self, Postgres};

const WRITERS: usize = 4;
const WRITE_INTERVAL: Duration = Duration::from_millis(10);

pub struct Crowd {
    tally: Arc<Mutex<Tally>>,
    _runtime: Runtime,
}

struct Tally {
    open: usize,
    last_change: Instant,
    /// The only timeline on which a gate may open. None while no server is fit to be written to.
    true_timeline: Option<u32>,
    false_readies: usize,
    acknowledged: Vec<String>,
}

impl Crowd {
    pub fn start(servers: &[lab::Gate], hosts: &[String], subscribers: usize) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let tally = Tally {
            open: 0,
            last_change: Instant::now(),
            true_timeline: Some(1),
            false_readies: 0,
            acknowledged: Vec::new(),
        };
        let tally = Arc::new(Mutex::new(tally));
        let url = format!("postgresql://ql3_runtime@{}/qinglong?target_session_attrs=read-write", hosts.join(","));
        let _entered = runtime.enter();
        for number in 0..subscribers {
            let gate = Gate::new(
                servers.iter().map(|server| &server.grpc),
                Subject::new("control-core@2").role("ql3_runtime"),
            )
            .unwrap();
            tokio::spawn(subscribe(gate, tally.clone(), (number < WRITERS).then(|| url.clone())));
        }
        Self { tally, _runtime: runtime }
    }

    /// Gives the one that was expected until now.
    pub fn expect_timeline(&self, timeline: Option<u32>) -> Option<u32> {
        std::mem::replace(&mut self.tally.lock().unwrap().true_timeline, timeline)
    }

    pub fn open(&self) -> usize {
        self.tally.lock().unwrap().open
    }

    pub fn last_change(&self) -> Instant {
        self.tally.lock().unwrap().last_change
    }

    pub fn false_readies(&self) -> usize {
        self.tally.lock().unwrap().false_readies
    }

    pub fn acknowledged(&self) -> usize {
        self.tally.lock().unwrap().acknowledged.len()
    }

    pub fn acknowledged_but_missing_from(&self, primary: &Postgres) -> usize {
        let acknowledged = self.tally.lock().unwrap().acknowledged.clone();
        let rows = primary.sql("SELECT id FROM ql3.runs");
        let present: HashSet<&str> = rows.lines().collect();
        acknowledged.iter().filter(|id| !present.contains(id.as_str())).count()
    }
}

async fn subscribe(gate: Gate, tally: Arc<Mutex<Tally>>, writes_to: Option<String>) {
    loop {
        let activation = gate.activation().await;
        {
            let mut tally = tally.lock().unwrap();
            (tally.open, tally.last_change) = (tally.open + 1, Instant::now());
            tally.false_readies +=
                usize::from(activation.verdict().epoch.as_ref().unwrap().timeline != tally.true_timeline);
        }
        if let Some(url) = &writes_to {
            while activation.run(write(url, &activation, &tally)).await.is_some() {
                sleep(WRITE_INTERVAL).await;
            }
        }
        activation.ended().await;
        let mut tally = tally.lock().unwrap();
        (tally.open, tally.last_change) = (tally.open - 1, Instant::now());
    }
}

/// Writes on one checked connection until that fails.
async fn write(url: &str, activation: &Activation, tally: &Mutex<Tally>) -> Option<()> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.ok()?;
    tokio::spawn(connection);
    let row = client.query_typed_one(&activation.connection_query(), &[]).await.ok()?;
    activation.verify(std::array::from_fn(|column| row.get(column))).ok()?;
    let insert = "INSERT INTO ql3.runs (id, project_id, task_id, task_revision, trigger_type, execution_origin, execution_owner, status, created_at_ms)
                  VALUES ($1, 'p', 't', '1', 'manual', 'soak', 'runtime', 'queued', 0)";
    loop {
        let id = format!("{:032x}", fastrand::u128(..));
        client.query_typed(insert, &[(&id, Type::TEXT)]).await.ok()?;
        tally.lock().unwrap().acknowledged.push(id);
        sleep(WRITE_INTERVAL).await;
    }
}
