//! A file for each check. The contract check has none, since whoever looks the contract up makes it.

pub(super) mod capability;
pub(super) mod connection;
pub(super) mod history;
pub(super) mod primary;
pub(super) mod reader;
pub(super) mod role;
pub(super) mod schema;
pub(super) mod topology;
pub(super) mod version;
