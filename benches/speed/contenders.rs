//! The servers that push a change to subscribers, behind one face.

use std::{
    rc::Rc,
    sync::Arc,
    time::{Duration, SystemTime},
};

use prost::Message;
use tempfile::TempDir;

use crate::{
    bench::Bench,
    client::{self, Connection, frame},
    crowd::{Crowd, Size},
    database::{Change, Database},
    dialect::{Dialect, ETCD_KEY, ETCD_OPEN, readygate_request},
    health_server::HealthServer,
    lab::{Etcd, Gate, Running},
    messages::{etcd::PutRequest, readygate::ExplainResponse},
    samples::between,
    schema::Shape,
};

pub struct Contender {
    dialect: Dialect,
    server: Server,
}

enum Server {
    Readygate { gate: Gate, database: Rc<Database>, drift: Option<Change> },
    Etcd { etcd: Etcd, writer: Arc<Connection>, _data: TempDir },
    Health(HealthServer),
}

impl Contender {
    pub fn start(bench: &Bench, dialect: Dialect) -> Self {
        let server = match dialect {
            Dialect::Readygate => return Self::readygate(bench, ""),
            Dialect::Etcd | Dialect::EtcdShared => {
                // In memory, so that it is not the disk that is measured.
                let data = tempfile::tempdir_in("/dev/shm").unwrap();
                let etcd = Etcd::start(data.path());
                let address = etcd.address.clone();
                Server::Etcd {
                    etcd,
                    writer: client::run(async move { Connection::open(&address).await }).into(),
                    _data: data,
                }
            }
            Dialect::Health => Server::Health(HealthServer::start()),
        };
        Self { dialect, server }
    }

    pub fn readygate(bench: &Bench, flags: &str) -> Self {
        let database = bench.database(Shape::SMALL);
        Self {
            dialect: Dialect::Readygate,
            server: Server::Readygate { gate: database.serve(flags), database, drift: None },
        }
    }

    pub fn process(&self) -> &Running {
        match &self.server {
            Server::Readygate { gate, .. } => &gate.process,
            Server::Etcd { etcd, .. } => &etcd.process,
            Server::Health(server) => &server.process,
        }
    }

    pub fn gather(&self, size: Size) -> Crowd {
        let address = match &self.server {
            Server::Readygate { gate, .. } => &gate.grpc,
            Server::Etcd { etcd, .. } => &etcd.address,
            Server::Health(server) => &server.address,
        };
        Crowd::gather(self.dialect, address, size)
    }

    /// Opens or closes, and gives the time until the last of the crowd has heard.
    pub fn announce(&mut self, open: bool, crowd: &Crowd) -> Duration {
        let asked = SystemTime::now();
        match &mut self.server {
            Server::Readygate { gate, database, drift } => {
                *drift = (!open).then(|| database.drift(0));
                let heard = crowd.wait_until_all(open);
                between(first_transition(gate, asked, open), heard)
            }
            Server::Etcd { writer, .. } => {
                let (writer, value) = (writer.clone(), if open { ETCD_OPEN } else { b"closed" });
                let request = frame(&PutRequest { key: ETCD_KEY.to_owned(), value: value.to_vec() });
                let sent = client::run(async move {
                    let sent = SystemTime::now();
                    writer.unary("/etcdserverpb.KV/Put", request).await.map(|_| sent)
                });
                between(sent, crowd.wait_until_all(open))
            }
            Server::Health(server) => {
                server.set(open);
                between(asked, crowd.wait_until_all(open))
            }
        }
    }
}

/// When the server made its first such verdict since then, by its own account.
pub fn first_transition(gate: &Gate, since: SystemTime, ready: bool) -> SystemTime {
    let address = gate.grpc.clone();
    let reply = client::run(async move {
        Connection::open(&address).await?.unary("/readygate.v1.Readiness/Explain", readygate_request()).await
    });
    let transitions = ExplainResponse::decode(reply).unwrap().explanation.transitions;
    transitions
        .iter()
        .filter(|transition| transition.verdict.ready == ready)
        .map(|transition| SystemTime::UNIX_EPOCH + Duration::from_micros(transition.unix_micros))
        .find(|made| *made >= since)
        .expect("Explain has no such transition")
}
