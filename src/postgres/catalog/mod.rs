//! Reads the catalog on pooled connections: all of it once, and then only the slices that have changed.
//!
//! docs/architecture.md has the steps. A *host* here is the relation that something is on, and a *leaf* a partition.

mod authority;
mod cache;
mod columns;
mod constraints;
mod deparse;
mod draft;
mod fact;
mod fingerprint;
mod indexes;
mod mentions;
mod moment;
mod outline;
mod query;
mod reader;
mod reading;
mod row;
mod slice;
mod watch;

pub(super) use self::{authority::whole_authority, cache::CatalogCache, moment::Moment};
