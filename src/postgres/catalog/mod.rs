//! Reads the catalog on pooled connections: all of it once, and then only the slices that have changed.
//!
//! Each kind of object has a folder, with the SQL that reads it, its decoder, and a `watch.sql` that says which rows
//! must be watched for it. The files here are the steps that all kinds share, which docs/architecture.md describes.

// The kinds of object.
mod columns;
mod constraints;
mod grants;
mod indexes;
mod namesakes;
mod objects;
mod partitions;
mod publications;
mod relations;
mod roles;
mod routes;
mod usages;

// The steps.
mod apart;
mod cache;
mod deparse;
mod digest;
mod draft;
mod fact;
mod fingerprint;
mod mentions;
mod moment;
mod outline;
mod plan;
mod query;
mod reader;
mod reading;
mod rights;
mod row;
mod schedule;
mod secured;
mod slice;
mod texts;
mod watched;

pub(super) use self::{cache::CatalogCache, rights::whole_authority, usages::read_usages};
pub use self::{
    cache::{Seen, Thrift, Work},
    moment::{Moment, Origin},
};
