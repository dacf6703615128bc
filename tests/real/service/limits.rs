//! Past a limit there is a quick, clear refusal, and those who are already served are unharmed.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use readygate::{model::MAX_ROWS, monitor::MAX_SUBJECTS};
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use crate::lab::{Authority, Finished, Fleet, Gate, PATIENCE, Running, Shop, eventually, is_unset, readygate};

const CHECK: &str = "readygate.v1.Readiness/Check";
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
/// Longer than the time between fresh logins.
const A_LOGIN_LATER: Duration = Duration::from_millis(2500);

fn mute_peers(address: &str, count: usize) -> Vec<TcpStream> {
    (0..count).map(|_| TcpStream::connect(address).unwrap()).collect()
}

async fn bare_http2(address: &str) -> h2::client::SendRequest<bytes::Bytes> {
    let (requests, connection) =
        h2::client::handshake(tokio::net::TcpStream::connect(address).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    requests
}

/// Reads a subscriber's stream until an observation begun this much later has renewed its lease.
#[track_caller]
fn assert_served_for(watch: &Running, time: Duration) {
    let began = |reply: &serde_json::Value| {
        assert!(reply["verdict"]["ready"] == true && is_unset(&reply["verdict"], "Verdict.closings"), "{reply}");
        reply["lease"]["beganMicros"].as_str().map_or(0, |digits| digits.parse::<u128>().unwrap())
    };
    let start = began(&watch.json());
    watch.json_until(|reply| began(reply) > start + time.as_micros());
}

#[test]
fn connections_past_the_limit_are_told_so_and_probes_still_work() {
    let shop = Shop::new();
    let gate = shop.serve("--max-connections 2");
    eventually("it is idle", || gate.metric(r#"in_use{resource="connections"}"#) == 0.0);
    let (stays, leaves) = (gate.watch(), gate.watch());
    assert_eq!([&stays, &leaves].map(|watch| watch.json()["verdict"]["ready"].take()), [true, true]);

    Finished::of(gate.grpcurl(CHECK, json!({}))).says(1, "this server is at its limit of 2 connections");
    assert_eq!(gate.check().findings(), [format!("server_full server {}", gate.grpc)]);
    Fleet::start(&[&gate.grpc], &[]).wait_for_finding("server_full");
    assert_eq!(gate.code(), "ready");
    assert!(gate.metric(r#"refusals_total{reason="connections"}"#) >= 2.0);
    assert_served_for(&stays, Duration::ZERO);

    drop(leaves);
    eventually("there is room again", || gate.check().code() == "ready");
}

#[test]
fn streams_past_the_limit_are_refused_and_calls_are_not() {
    let shop = Shop::new();
    let gate = shop.serve("--max-streams 1");
    eventually("it is idle", || gate.metric(r#"in_use{resource="streams"}"#) == 0.0);
    let first = gate.watch();
    first.json();
    gate.watch().finish().says(72, "this server is at its limit of 1 streams");
    Finished::of(gate.grpcurl("grpc.health.v1.Health/Watch", json!({}))).says(72, "ResourceExhausted");
    assert_eq!(gate.check().code(), "ready");
    drop(first);
    eventually("its place is free", || gate.metric(r#"in_use{resource="streams"}"#) == 0.0);
    assert_eq!(gate.watch().json()["verdict"]["ready"], true);
}

#[test]
fn subjects_past_the_limit_are_refused_and_those_already_audited_are_not() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let subscriber = gate.watch();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // Each stream is answered before the next request, so that no two compete for the last place.
    let _crowd = runtime.block_on(async {
        let requests = bare_http2(&gate.grpc).await;
        let mut streams = Vec::new();
        for number in 0..MAX_SUBJECTS {
            let request = http::Request::post("http://localhost/readygate.v1.Readiness/Watch");
            let request = request.header("content-type", "application/grpc").body(()).unwrap();
            let (reply, mut body) = requests.clone().ready().await.unwrap().send_request(request, false).unwrap();
            // A message of 17 bytes: field 1, the contract, has 13, and field 5 turns heartbeats off.
            body.send_data(format!("\0\0\0\0\x11\x0a\x0dinvented@{number:04}\x28\x01").into(), true).unwrap();
            let mut verdicts = reply.await.unwrap().into_body();
            let first = verdicts.data().await.unwrap().unwrap();
            verdicts.flow_control().release_capacity(first.len()).unwrap();
            streams.push(verdicts);
        }
        streams
    });
    let one_more = json!({ "contract": "shop@2", "role": "one_more" });
    Finished::of(gate.grpcurl(CHECK, one_more)).says(72, "already audits 1024");
    assert_eq!(gate.check().code(), "ready");
    assert_served_for(&subscriber, Duration::ZERO);
    assert!(!gate.text("/metrics").1.contains("invented"));
}

fn all_descriptors() -> Rlimit {
    let Rlimit { maximum, .. } = rustix::process::getrlimit(Resource::Nofile);
    Rlimit { current: maximum, maximum }
}

#[test]
fn health_checks_that_strangers_never_finish_are_bounded() {
    let (shop, files) = (Shop::new(), Authority::new());
    let token = files.file("token", "open");
    let gate = Gate::serve("shop@2", &format!("{} --token-file {token}", shop.serve_arguments()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _calls = runtime.block_on(async {
        let requests = bare_http2(&gate.grpc).await;
        let mut calls = Vec::new();
        for _ in 0..1025 {
            let request = http::Request::post("http://localhost/grpc.health.v1.Health/Check").body(()).unwrap();
            calls.push(requests.clone().ready().await.unwrap().send_request(request, false).unwrap());
        }
        calls
    });
    eventually("the last is refused", || gate.metric(r#"refusals_total{reason="health_checks"}"#) == 1.0);
    assert_eq!(gate.run(&format!("check --json --contract shop@2 --token-file {token}")).code(), "ready");
}

#[test]
fn an_oversized_request_contract_or_history_is_refused() {
    let shop = Shop::new();
    let gate = shop.serve("");
    for method in [CHECK, "readygate.v1.Readiness/Watch"] {
        Finished::of(gate.grpcurl(method, json!({ "contract": "x".repeat(5000) })))
            .says(75, "the limit is: 4096 bytes");
    }
    Finished::of(readygate("diff /dev/zero control-core@2")).says(2, "it may be at most 64 MiB");

    shop.server.sql(&format!(
        "INSERT INTO shop.schema_migrations SELECT n, '', '', '', 0 FROM generate_series(1, {MAX_ROWS}) n"
    ));
    assert_eq!(gate.wait_for("migration_history_invalid")["findings"][0]["kind"], "history_unreadable");
}

#[test]
fn a_peer_that_proves_nothing_is_dropped_and_a_subscriber_is_not() {
    let (shop, authority) = (Shop::new(), Authority::new());
    let (gate, issued) = (shop.serve(""), authority.issue("server", &["localhost"]));
    let flags = format!("--contract control-core@2 --tls-cert {} --tls-key {}", issued.certificate, issued.key);
    let secured = Gate::serve("", &format!("--database-url {} {flags}", shop.server.url("shop_auditor")));
    let subscriber = gate.watch();
    subscriber.json();
    let peers = [
        (&gate.grpc, &b""[..]),
        (&gate.grpc, HTTP2_PREFACE),
        (&gate.http, b"GET /livez HTTP/1.1\r\n"),
        (&secured.grpc, b""),
        (&secured.http, b"\x16\x03\x01"),
    ];
    let peers = peers.map(|(address, start)| {
        let mut peer = TcpStream::connect(address).unwrap();
        peer.write_all(start).unwrap();
        peer.set_read_timeout(Some(PATIENCE)).unwrap();
        peer
    });
    for mut peer in peers {
        peer.read_to_end(&mut Vec::new()).unwrap();
    }
    assert_served_for(&subscriber, Duration::from_secs(7));
}

#[test]
fn callers_cannot_take_the_descriptors_that_the_database_needs() {
    let shop = Shop::new();
    let serve = format!("serve {}", shop.serve_arguments());
    let within = |descriptors: u32| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -n {descriptors} && exec \"$0\" {serve}"), env!("CARGO_BIN_EXE_readygate")]);
        shell
    };
    Finished::of(within(64)).says(2, "the limit on open files leaves none for callers");
    let gate = Gate::of("shop@2", within(420));
    assert_eq!(gate.metric(r#"limit{resource="connections"}"#), 52.0);
    let subscriber = gate.watch();
    subscriber.json();
    rustix::process::setrlimit(Resource::Nofile, all_descriptors()).unwrap();
    let _crowd = [&gate.grpc, &gate.http].map(|address| mute_peers(address, 500));
    assert_eq!(gate.get("/livez").0, 200);
    assert_served_for(&subscriber, A_LOGIN_LATER);
    assert!(!gate.process.stderr().contains("warning"), "{}", gate.process.stderr());
}

#[test]
fn with_no_descriptors_left_it_waits_and_keeps_the_gate_open() {
    let shop = Shop::new();
    let gate = shop.serve("");
    let subscriber = gate.watch();
    subscriber.json();
    let process = Pid::from_raw(gate.process.id() as i32);
    let limit = |current| prlimit(process, Resource::Nofile, Rlimit { current, ..all_descriptors() }).unwrap();
    // The main thread is the one that accepts.
    let nanos_on_a_cpu = || -> u128 {
        let statistics = fs::read_to_string(format!("/proc/{}/schedstat", gate.process.id())).unwrap();
        statistics.split(' ').next().unwrap().parse().unwrap()
    };

    let (usual, before) = (limit(Some(0)).current, nanos_on_a_cpu());
    let _waiting = [&gate.grpc, &gate.http].map(|address| mute_peers(address, 5));
    assert_served_for(&subscriber, A_LOGIN_LATER);
    let spent = nanos_on_a_cpu() - before;
    assert!(spent > 0 && spent < A_LOGIN_LATER.as_nanos() / 10, "it spins: {spent} ns");
    limit(usual);
    assert_eq!(gate.check().code(), "ready");
}

#[test]
fn sigterm_ends_it_despite_peers_that_are_mute_or_frozen() {
    let shop = Shop::new();
    let mut gate = shop.serve("");
    let frozen = gate.watch();
    frozen.json();
    frozen.signal(Signal::STOP);
    let mut mute = [&gate.grpc, &gate.grpc, &gate.http].map(|address| TcpStream::connect(address).unwrap());
    mute[0].write_all(HTTP2_PREFACE).unwrap();
    mute[2].write_all(b"GET /livez HTTP/1.1\r\n").unwrap();
    eventually("they are connected", || gate.metric(r#"in_use{resource="connections"}"#) >= 3.0);
    gate.process.signal(Signal::TERM);
    gate.process.finish().says(0, "stopping");
}

#[test]
fn a_log_that_nobody_reads_holds_up_nothing() {
    let shop = Shop::new();
    let serve = format!("serve {}", shop.serve_arguments());
    // It passes on the first line, and then holds the pipe open without reading.
    let script = format!("exec \"$0\" {serve} &> >(head -n 1 >&2; exec tail -f /dev/null --pid $$)");
    let mut shell = Command::new("bash");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_readygate")]);
    let mut gate = Gate::of("shop@2", shell);
    // Each logs a line, and together they are twice a pipe's 64 KiB.
    for number in 0..400 {
        assert_eq!(gate.code_for(&format!("{number:0120}@1")), "contract_unknown");
    }
    gate.assert_never_closes_within(Duration::ZERO);
    gate.process.signal(Signal::TERM);
    gate.process.finish().succeeded();
}
