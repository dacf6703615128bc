//! The service in production. None of this depends on PostgreSQL's version, so it runs on one.

mod access;
mod browser;
pub mod collector;
mod completions;
mod limits;
mod metrics;
mod options;
mod secrecy;
mod status_page;
mod traces;
