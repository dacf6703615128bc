//! The Rust client. A [`Gate`] starts closed, subscribes to every server that it is given, and is
//! open only while one of them has vouched for the database within its lease.
//!
//! ```no_run
//! use readygate::{client::Gate, verdict::Subject};
//!
//! # async fn serve(_: &readygate::client::Activation) {}
//! # async fn replica() -> Result<(), Box<dyn std::error::Error>> {
//! let gate = Gate::new(["readygate:7432"], Subject::new("shop@2").role("shop_app"))?;
//! loop {
//!     let activation = gate.activation().await;
//!     // Build pools and timers in here. They are dropped when the gate closes.
//!     activation.run(serve(&activation)).await;
//! }
//! # }
//! ```
//!
//! `docs/client-protocol.md` states the behaviour that all clients share.

mod activation;
mod clock;
mod credentials;
mod error;
#[cfg(feature = "server")]
mod feed;
mod gate;
mod layer;
mod link;
mod message;
mod remote;
mod shared;
mod state;

pub use activation::{Activation, WrongConnection};
pub use credentials::Credentials;
pub use error::GateError;
#[cfg(feature = "server")]
#[doc(hidden)]
pub use feed::Feed;
pub use gate::Gate;
pub use layer::{GateLayer, Gated};
pub use remote::{Remote, RemoteError};
