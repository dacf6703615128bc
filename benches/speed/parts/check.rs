//! How many unary calls a second.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use bytes::Bytes;
use prost::{DecodeError, Message};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic_health::pb::HealthCheckRequest;

use crate::{
    bench::Bench,
    client::{self, Connection, frame},
    dialect::{is_serving, readygate_request},
    health_server::HealthServer,
    lab::{Etcd, Gate, Patroni, Postgres},
    messages::readygate::CheckResponse,
    report::{Figure, Target},
    samples::median,
    schema::Shape,
};

const IN_FLIGHT: usize = 16;
const ROUND: Duration = Duration::from_millis(500);

pub fn run(bench: &Bench) {
    // A reply lists the contract's migrations, so their number matters.
    let shapes = [Shape::SMALL, Shape::migrations(100)];
    let gates = shapes.map(|shape| bench.database(shape).serve(""));
    let health = HealthServer::start();
    let rounds: Vec<[f64; 3]> = (0..bench.rounds(9))
        .map(|_| [readygate_rate(&gates[0]), readygate_rate(&gates[1]), health_rate(&health)])
        .collect();
    let [short, long, theirs] = [0, 1, 2].map(|server| calls(median(rounds.iter().map(|round| round[server]))));

    let work = |shape: Shape| format!("`Check`, {IN_FLIGHT} in flight, a contract of {} migrations", shape.migrations);
    bench.report.compare(&work(shapes[0]), short, "tonic-health", theirs, Target::AtLeast(0.9));
    bench.report.compare(&work(shapes[1]), long, "tonic-health", theirs, Target::None);
    bench.report.compare(&work(shapes[0]), short, "Patroni's `/primary`", calls(patroni_rate(bench)), Target::None);
}

fn calls(rate: f64) -> Figure {
    Figure(rate, "a second")
}

fn readygate_rate(gate: &Gate) -> f64 {
    let is_ready = |reply| Ok(CheckResponse::decode(reply)?.verdict.ready);
    grpc_rate(&gate.grpc, "/readygate.v1.Readiness/Check", readygate_request(), is_ready)
}

fn health_rate(server: &HealthServer) -> f64 {
    grpc_rate(&server.address, "/grpc.health.v1.Health/Check", frame(&HealthCheckRequest::default()), is_serving)
}

fn grpc_rate(
    address: &str,
    method: &'static str,
    request: Bytes,
    is_good: fn(Bytes) -> Result<bool, DecodeError>,
) -> f64 {
    let address = address.to_owned();
    let connection = Arc::new(client::run(async move { Connection::open(&address).await }));
    rate(move || {
        let (connection, request) = (connection.clone(), request.clone());
        async move {
            ensure!(is_good(connection.unary(method, request).await?)?, "{method} said no");
            Ok(())
        }
    })
}

/// Started last, since it and etcd are never quite idle. It closes the connection after each reply.
fn patroni_rate(bench: &Bench) -> f64 {
    let server = Postgres::new();
    let etcd = Etcd::start(&server.path("etcd"));
    let patroni = Patroni::start("only", &server, &etcd);
    patroni.wait_until_it_leads();
    let address: Arc<str> = patroni.api.as_str().into();
    let call = move || {
        let address = address.clone();
        async move {
            let (mut socket, mut reply) = (client::socket(&address).await?, String::new());
            socket.write_all(b"GET /primary HTTP/1.0\r\n\r\n").await?;
            socket.read_to_string(&mut reply).await?;
            ensure!(reply.split(' ').nth(1) == Some("200"), "{reply}");
            Ok(())
        }
    };
    median((0..bench.rounds(3)).map(|_| rate(call.clone())))
}

/// Counts the calls that end within the round.
fn rate<F: Future<Output = Result<()>> + Send>(call: impl Fn() -> F + Clone + Send + 'static) -> f64 {
    let deadline = Instant::now() + ROUND;
    let caller = |_| {
        let call = call.clone();
        client::spawn(async move {
            let mut answered = 0;
            loop {
                call().await?;
                if Instant::now() > deadline {
                    return Ok(answered);
                }
                answered += 1;
            }
        })
    };
    let callers: Vec<_> = (0..IN_FLIGHT).map(caller).collect();
    f64::from(callers.into_iter().map(client::finish).sum::<u32>()) / ROUND.as_secs_f64()
}
