//! All that an observer asks of its host, so that the simulation can stand in for PostgreSQL.

use super::probe::Probe;
use crate::{
    model::{HostName, ReadError, Scope, verdict::Epoch},
    postgres::catalog::{Moment, Seen, Thrift, Work},
};

/// The way to one host.
pub trait HostAccess: Send + 'static {
    /// A login, which the observer keeps and replaces, but cannot use itself.
    type Session: Send + Sync + 'static;

    /// The host's address.
    fn name(&self) -> &HostName;

    /// Logs in. Nothing happens until the future is polled, so it can be put off.
    fn log_in(&self) -> impl Future<Output = Result<Self::Session, ReadError>> + Send + use<Self>;

    /// Resolves when the session's socket closes.
    fn ended(session: &Self::Session) -> impl Future<Output = ()> + Send;

    /// Whether the host's name has come to lead somewhere else than the session.
    fn leads_elsewhere(&self, session: &Self::Session) -> bool;

    /// Whether the session's role is seen still to have LOGIN and CONNECT.
    fn may_log_in(session: &Self::Session) -> impl Future<Output = bool> + Send;

    /// Asks what the server is, and on a primary, what its ledgers hold.
    fn probe(
        &mut self,
        session: &Self::Session,
        scope: &Scope,
    ) -> impl Future<Output = Result<Probe, ReadError>> + Send;

    /// The catalog of the database that a probe has just seen, at that moment or later. It is read on the probe's
    /// session if no other can be had, or if the pool has none idle and must not log in.
    fn catalog(
        &mut self,
        session: &Self::Session,
        thrift: Thrift,
        scope: &Scope,
        epoch: &Epoch,
        moment: &Moment,
    ) -> impl Future<Output = Result<Seen, ReadError>> + Send;

    /// Closes the connections that the catalog is read on. What has been read is kept.
    fn close_pool(&mut self);

    /// The work done on the catalog since this was last asked.
    fn take_work(&mut self) -> Work;
}
