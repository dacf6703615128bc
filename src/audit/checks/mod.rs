//! A file for each check. The ninth, that the contract is loaded, is made by whoever looks the contract up.

pub(super) mod capability;
pub(super) mod connection;
pub(super) mod history;
pub(super) mod primary;
pub(super) mod role;
pub(super) mod schema;
pub(super) mod topology;
pub(super) mod version;
