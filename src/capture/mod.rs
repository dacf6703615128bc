//! Makes a contract from a snapshot, and refuses one that the same database would not pass. It does no I/O.

mod also;
mod dependencies;
mod detect;
mod fitness;
mod inherit;
mod owners;
mod patterns;
mod profiles;
mod record;
mod request;

pub use also::add_alternatives;
pub use detect::{CAPABILITY_TABLE, capture_scope, likely_history, search_scope};
pub use fitness::CaptureError;
pub use inherit::inherit;
pub use patterns::can_match;
pub use record::capture;
pub use request::{CaptureRequest, HistoryChoice};
