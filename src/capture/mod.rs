//! Makes a contract from a snapshot, and refuses one that the same database would not pass. It does no I/O.

mod also;
mod detect;
mod fitness;
mod inherit;
mod record;
mod request;

pub use also::add_alternatives;
pub use detect::{ledger_scope, search_scope};
pub use fitness::CaptureError;
pub use inherit::inherit;
pub use record::capture;
pub use request::{CaptureRequest, HistoryChoice};
