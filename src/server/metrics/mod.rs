//! The metrics. `/metrics` needs no credentials, so they have codes and counts, and no findings.

mod open_metrics;
mod otlp;
mod values;

pub(super) use otlp::export;
