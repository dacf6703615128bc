//! Reads a database URL as libpq does, with its service file and the `PG*` variables.

mod environment;
mod error;
mod keywords;
mod service;
mod settings;
mod syntax;

pub use error::UrlError;

pub(super) use self::{environment::Environment, error::wrong, keywords::Keyword, settings::Settings};
