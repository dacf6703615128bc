//! The way to a reader: a login is checked before it reads a row.

use super::{error::Error, reader::Reader};
use crate::{
    audit::ways_to_write,
    model::ReadErrorKind,
    postgres::{Address, Primary},
};

const SCHEMA: &str = "ql3";

const TABLES: [&str; 4] = [
    "ql3.plugin_package_install_heads",
    "ql3.plugin_package_installs",
    "ql3.plugin_package_quarantine_events",
    "ql3.plugin_package_withdrawal_receipts",
];

/// A reader on the one primary among `addresses`, unless their login could write the inventory.
pub async fn open(addresses: &[Address]) -> Result<Reader<Primary>, Error> {
    let primary = Primary::among(addresses).await?;
    let schemas = [SCHEMA.to_owned()].into();
    let authority = primary.authority(&schemas).await?;
    // Of a table that was not seen, the check below would find nothing, and so pass.
    if let Some(missing) = TABLES.iter().find(|table| authority.securables.iter().all(|seen| seen.name != **table)) {
        return Err(Error::TableMissing(missing));
    }
    // It can be missing only if it was renamed or dropped a moment ago.
    let login = authority.roles.named(primary.login()).ok_or(Error::Unavailable(ReadErrorKind::LoginRefused.into()))?;
    let ways = ways_to_write(login, &authority, &schemas);
    if ways.is_empty() { Ok(Reader(primary)) } else { Err(Error::LoginCanWrite { login: login.name.clone(), ways }) }
}
