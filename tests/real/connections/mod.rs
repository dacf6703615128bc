//! Logging in to PostgreSQL: as psql does, and while the credentials change.

mod bench;
mod certificates;
mod rotation;
mod urls;
