//! The two long runs: one looks for a false "ready", and the other for a false closing. `scripts/soak` runs them.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how it fails")]

mod crowd;
mod disturbances;
mod failovers;
mod healthy;
#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../../tests/real/lab/mod.rs"]
mod lab;
mod picture;

use std::{process::ExitCode, time::Duration};

fn main() -> ExitCode {
    let mut arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let is_healthy = arguments.extract_if(.., |argument| argument == "--healthy").count() > 0;
    let number = |at: usize, default: usize| arguments.get(at).map_or(default, |digits| digits.parse().unwrap());
    if is_healthy {
        healthy::run(Duration::from_mins(number(0, 30) as u64), number(1, 100))
    } else {
        failovers::run(number(0, 100), number(1, 1000))
    }
}
