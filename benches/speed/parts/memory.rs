//! What a stream and a connection cost a server that has been sending for a while.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    bench::Bench,
    contenders::Contender,
    crowd::{Crowd, Size},
    dialect::Dialect,
    machine::resident_kib,
    report::{Figure, Target, thousands},
};

/// That of the shortest lease.
const HEARTBEAT: Duration = Duration::from_millis(200);
const FEW: usize = 10;

/// A server, and the crowd that it has grown by.
struct Loaded {
    crowd: Crowd,
    server: Contender,
    idle_kib: f64,
}

impl Loaded {
    fn new(server: Contender, size: Size) -> Self {
        Self { idle_kib: resident_kib(server.process()), crowd: server.gather(size), server }
    }

    fn growth_kib(&self) -> f64 {
        resident_kib(self.server.process()) - self.idle_kib
    }
}

pub fn run(bench: &Bench) {
    let (heartbeats, updates) = (bench.size(1000), bench.size(100));
    // The second has only more streams than the first, and the third has as many more connections as streams.
    let sizes = [Size::fleet(FEW), Size::on(bench.size(5000), FEW), Size::fleet(bench.size(1000))];
    let costs = |[base, streams, connections]: [f64; 3]| {
        let per_stream = (streams - base) / (sizes[1].subscribers - FEW) as f64;
        [per_stream, (connections - base) / (sizes[2].connections - FEW) as f64 - per_stream]
            .map(|kib| Figure(kib, "KiB"))
    };

    let deadline = Instant::now() + 2 * HEARTBEAT * heartbeats as u32;
    let ours = sizes.map(|size| Loaded::new(Contender::readygate(bench, "--lease 1s"), size));
    // The peers go while the heartbeats add up, since it is not time that is measured.
    let peers = [Dialect::Etcd, Dialect::Health].map(|peer| {
        let growth = |size| {
            let mut loaded = Loaded::new(Contender::start(bench, peer), size);
            for update in 0..updates {
                loaded.server.announce(update % 2 == 1, &loaded.crowd);
            }
            loaded.growth_kib()
        };
        (format!("{}, after {updates} updates", peer.name()), costs(sizes.map(growth)))
    });
    while ours.iter().any(|loaded| loaded.crowd.fewest_messages() <= heartbeats) {
        assert!(Instant::now() < deadline, "the heartbeats have fallen behind");
        sleep(HEARTBEAT);
    }
    let ours = costs(ours.each_ref().map(Loaded::growth_kib));

    for (cost, (each, target)) in
        [("stream", Target::OursAtMost(3.0)), ("connection", Target::None)].into_iter().enumerate()
    {
        let work = format!("Memory per {each}, after {} heartbeats", thousands(heartbeats));
        for (peer, theirs) in &peers {
            bench.report.compare(&work, ours[cost], peer, theirs[cost], target);
        }
    }
}
