//! readygate tells application replicas whether their PostgreSQL database is safe for their build.
//!
//! Imports run one way: `server -> monitor -> postgres -> audit -> contract -> verdict`, and
//! `client -> wire -> verdict`. Only [`client`] and [`verdict`] are meant for other programs; the
//! rest is public for readygate's own binaries and changes freely.

#[cfg(feature = "server")]
pub mod audit;
#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
pub mod contract;
#[cfg(feature = "server")]
pub mod inventory;
#[cfg(feature = "server")]
pub mod monitor;
#[cfg(feature = "server")]
pub mod postgres;
#[cfg(feature = "client")]
pub mod secrets;
#[cfg(feature = "server")]
pub mod server;
pub mod verdict;
#[cfg(feature = "client")]
mod wire;
