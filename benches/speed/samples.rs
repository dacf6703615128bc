//! Taking samples, and summing them up.

use std::{
    ops::Range,
    thread::sleep,
    time::{Duration, SystemTime},
};

/// By nearest rank.
pub fn percentile<T: PartialOrd + Copy>(percent: usize, samples: impl IntoIterator<Item = T>) -> T {
    let mut sorted = Vec::from_iter(samples);
    sorted.sort_by(|a, b| a.partial_cmp(b).unwrap());
    sorted[(sorted.len() * percent).div_ceil(100).saturating_sub(1)]
}

pub fn median<T: PartialOrd + Copy>(samples: impl IntoIterator<Item = T>) -> T {
    percentile(50, samples)
}

/// Keeps rounds out of step with probes and heartbeats.
pub fn pause(millis: Range<u64>) {
    sleep(Duration::from_micros(fastrand::u64(millis.start * 1000..millis.end * 1000)));
}

/// Times are on the wall clock, the only one that the servers reveal.
#[track_caller]
pub fn between(start: SystemTime, end: SystemTime) -> Duration {
    end.duration_since(start).expect("an effect came before its cause")
}

pub fn unix_time(seconds: &str) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs_f64(seconds.parse().unwrap())
}
