//! One transition, to the last of many subscribers.
//!
//! The servers take turns, each alone, or readygate's heartbeats would fall in its peers' rounds.

use std::{fs, time::Duration};

use crate::{
    bench::Bench,
    contenders::Contender,
    crowd::{Crowd, Size},
    dialect::Dialect,
    plot::{self, Curve},
    report::{Target, thousands},
    samples::{median, pause},
};

/// Half are closings. One more reopening would wait 3.2 s, since the gate is flapping.
const ROUNDS: usize = 10;

pub fn on_few_connections(bench: &Bench) {
    let connections = bench.size(100);
    let curve = |dialect: Dialect| {
        let point = |subscribers| (subscribers, measure(bench, dialect, Size::on(subscribers, connections)));
        Curve { name: dialect.name(), points: [10, 100, 1000, 10_000].map(|full| point(bench.size(full))).into() }
    };
    let curves = [Dialect::Readygate, Dialect::Etcd, Dialect::EtcdShared, Dialect::Health].map(curve);
    let title = format!("One transition to the last subscriber, on at most {connections} connections (median)");
    fs::write("target/latency.svg", plot::of(&title, &curves)).unwrap();

    let (subscribers, ours) = *curves[0].points.last().unwrap();
    let work = format!("One transition to the last of {} streams on {connections} connections", thousands(subscribers));
    for peer in &curves[1..] {
        bench.report.compare(&work, ours, peer.name, peer.points.last().unwrap().1, Target::None);
    }
}

pub fn on_a_connection_each(bench: &Bench) {
    let size = Size::fleet(bench.size(10_000));
    let ours = measure(bench, Dialect::Readygate, size);
    let work = format!("One transition to the last of {} connections", thousands(size.connections));
    for (peer, target) in [(Dialect::Etcd, Target::Faster), (Dialect::Health, Target::AtMost(1.1))] {
        bench.report.compare(&work, ours, peer.name(), measure(bench, peer, size), target);
    }
}

/// readygate's, with a connection each.
pub fn to_a_thousand(bench: &Bench) -> Duration {
    *bench.fan_out_to_a_thousand.get_or_init(|| measure(bench, Dialect::Readygate, Size::fleet(bench.size(1000))))
}

fn measure(bench: &Bench, dialect: Dialect, size: Size) -> Duration {
    let mut contender = Contender::start(bench, dialect);
    let crowd = contender.gather(size);
    time(bench, &mut contender, &crowd)
}

pub fn time(bench: &Bench, contender: &mut Contender, crowd: &Crowd) -> Duration {
    median((0..bench.rounds(ROUNDS)).map(|round| {
        pause(20..220);
        contender.announce(round % 2 == 1, crowd)
    }))
}
