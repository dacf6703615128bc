//! A session on the one primary among some hosts, for queries alone.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use tokio_postgres::types::Type;

use super::{
    Address, QueryOnly, Session,
    catalog::whole_authority,
    probe::describe,
    transaction::{CATALOG, read_only},
    trouble::{step, unexpected_reply},
};
use crate::{
    audit::snapshot::{Authority, Server, Trouble},
    contract::SUPPORTED_MAJORS,
    verdict::{Finding, FindingKind},
};

/// Names are spelled in the usual way, whatever is set for the login.
const QUERY: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL quote_all_identifiers = off";

/// The primary. Every statement runs in a READ ONLY transaction.
pub struct Primary {
    host: String,
    server: Server,
    session: Session,
}

/// Why there is no host to read from.
#[derive(Debug, thiserror::Error)]
pub enum NoPrimary {
    /// With what is wrong with each host.
    #[error("no host in the database URL answered as a primary")]
    None(Vec<Finding>),
    /// With their names. One of them is stale, and its rows would look just as good.
    #[error("more than one host says that it is the primary: {}", .0.join(", "))]
    Several(Vec<String>),
    /// With its major version.
    #[error("the primary runs PostgreSQL {0}, and readygate supports {min} to {max}",
        min = SUPPORTED_MAJORS.min, max = SUPPORTED_MAJORS.max)]
    Unsupported(u32),
}

impl Primary {
    /// Asks every host at once. One that does not answer is passed over, as the old primary must be after a failover.
    pub async fn among(addresses: &[Address]) -> Result<Self, NoPrimary> {
        let (mut primaries, mut others) = (Vec::<Self>::new(), Vec::new());
        for (address, answer) in addresses.iter().zip(join_all(addresses.iter().map(Self::at)).await) {
            match answer {
                // One server may be listed under two names. Its start time tells.
                Ok(again) if primaries.iter().any(|known| known.server.epoch == again.server.epoch) => {}
                Ok(primary) => primaries.push(primary),
                Err(trouble) => others.push(trouble.about(&address.name)),
            }
        }
        match <[Self; 1]>::try_from(primaries) {
            Ok([primary]) if SUPPORTED_MAJORS.contains(primary.server.major) => Ok(primary),
            Ok([primary]) => Err(NoPrimary::Unsupported(primary.server.major)),
            Err(none) if none.is_empty() => Err(NoPrimary::None(others)),
            Err(several) => Err(NoPrimary::Several(several.into_iter().map(|primary| primary.host).collect())),
        }
    }

    async fn at(address: &Address) -> Result<Self, Trouble> {
        let session = Session::open(address).await?;
        let server = read_only(&session, QUERY, describe(&session)).await?;
        if server.in_recovery {
            return Err(FindingKind::InRecovery.into());
        }
        Ok(Self { host: address.name.clone(), server, session })
    }

    /// The role that logged in, whichever it may since have become.
    pub fn login(&self) -> &str {
        &self.server.login
    }

    /// Who may do what in these schemas, as this very session sees it.
    pub async fn authority(&self, schemas: &BTreeSet<String>) -> Result<Authority, Trouble> {
        read_only(&self.session, CATALOG, whole_authority(&self.session, schemas)).await
    }
}

impl QueryOnly for Primary {
    async fn select(&self, sql: &'static str, arguments: &[&str]) -> Result<Vec<String>, Trouble> {
        let arguments: Vec<_> = arguments.iter().map(|argument| (argument as _, Type::TEXT)).collect();
        let rows = read_only(&self.session, QUERY, step(self.session.query_typed(sql, &arguments))).await?;
        rows.iter().map(|row| row.try_get(0).map_err(|_| unexpected_reply())).collect()
    }
}
