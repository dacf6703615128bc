//! Every exchange with PostgreSQL has a deadline, since a frozen server never answers, with keepalives or without.

use std::time::Duration;

use tokio_postgres::Error;

use super::error::read_error;
use crate::model::{ReadError, ReadErrorKind};

/// How long a step may take, other than a catalog query.
pub const STEP_DEADLINE: Duration = Duration::from_secs(2);

/// Runs one step under the deadline.
pub(in crate::postgres) async fn step<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, ReadError> {
    within(STEP_DEADLINE, work).await
}

/// Runs one step under another deadline.
pub(in crate::postgres) async fn within<T>(
    deadline: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, ReadError> {
    match tokio::time::timeout(deadline, work).await {
        Ok(result) => result.map_err(|error| read_error(&error)),
        Err(_) => Err(ReadErrorKind::HostSilent.into()),
    }
}
