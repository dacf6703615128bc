//! Counts the calls of `readygate.v1.Readiness`.

use prometheus_client::metrics::counter::Counter;

/// Each method's name, and its name with the service's.
const METHODS: [(&str, &str); 3] = [
    ("Check", "readygate.v1.Readiness/Check"),
    ("Watch", "readygate.v1.Readiness/Watch"),
    ("Explain", "readygate.v1.Readiness/Explain"),
];

#[derive(Default)]
pub(super) struct Requests([Counter; METHODS.len()]);

impl Requests {
    /// Counts a call to this path if it is one of the methods, and gives the method's full name.
    pub(super) fn count(&self, path: &str) -> Option<&'static str> {
        let at = METHODS.iter().position(|(_, method)| path.strip_prefix('/') == Some(method))?;
        self.0[at].inc();
        Some(METHODS[at].1)
    }

    /// Each method's name, and how often it has been called.
    pub(super) fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        METHODS.iter().zip(&self.0).map(|((name, _), calls)| (*name, calls.get()))
    }
}
