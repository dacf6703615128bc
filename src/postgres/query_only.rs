//! The port for code that reads an application's rows, and must not hold a connection that could write them.

use std::collections::BTreeSet;

use tokio_postgres::types::Type;

use super::{
    catalog::{read_usages, whole_authority},
    connect::{Address, Session, step, unexpected_reply},
    primary::NoPrimary,
    transaction::{CATALOG, read_only},
};
use crate::{
    contract::SUPPORTED_MAJORS,
    model::{Authority, ReadError, Server, Usage},
};

/// Runs queries, and offers nothing else: no connection, no transaction, and none of the driver's types.
pub trait QueryOnly {
    /// The rows of one statement, which takes text for its arguments and gives one column of text.
    /// The SQL is a constant, so that no input can become part of it.
    fn select(&self, sql: &'static str, arguments: &[&str]) -> impl Future<Output = Result<Vec<String>, ReadError>>;
}

/// The primary, for queries alone. Every statement runs in a READ ONLY transaction.
pub struct Primary {
    address: Address,
    server: Server,
    session: Session,
}

/// Names are spelled in the usual way, whatever is set for the login.
const QUERY: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL quote_all_identifiers = off";

impl Primary {
    /// Logs in to the one primary among the addresses.
    pub async fn among(addresses: &[Address]) -> Result<Self, NoPrimary> {
        let (session, server, address) = Session::on_the_primary(addresses).await?;
        if SUPPORTED_MAJORS.contains(&server.major) {
            Ok(Self { address: address.clone(), server, session })
        } else {
            Err(NoPrimary::Unsupported(server.major))
        }
    }

    /// The role that logged in, whichever it may since have become.
    pub fn login(&self) -> &str {
        &self.server.login
    }

    /// Which of the addresses it is.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What it was at the login.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// Who may do what in these schemas, as this very session sees it.
    pub async fn authority(&self, schemas: &BTreeSet<String>) -> Result<Authority, ReadError> {
        read_only(&self.session, CATALOG, whole_authority(&self.session, schemas)).await
    }

    /// Which object uses which, in the whole database.
    pub async fn usages(&self) -> Result<Vec<Usage>, ReadError> {
        read_only(&self.session, CATALOG, read_usages(&self.session)).await
    }
}

impl QueryOnly for Primary {
    async fn select(&self, sql: &'static str, arguments: &[&str]) -> Result<Vec<String>, ReadError> {
        let arguments: Vec<_> = arguments.iter().map(|argument| (argument as _, Type::TEXT)).collect();
        let rows = read_only(&self.session, QUERY, step(self.session.query_typed(sql, &arguments))).await?;
        rows.iter().map(|row| row.try_get(0).map_err(|_| unexpected_reply())).collect()
    }
}
