//! The name and the schemas that a database suggests, for a capture that was given none.

use std::collections::BTreeSet;

use readygate::{
    capture::{CAPABILITY_TABLE, CaptureError},
    contract::Label,
    model::{Rows, Scope, TableName},
    monitor::OneShot,
    postgres::{Address, Primary, QueryOnly},
};

/// The schemas that hold an application's tables.
pub(super) async fn schemas(addresses: &[Address]) -> Result<BTreeSet<String>, CaptureError> {
    let primary = Primary::among(addresses).await.map_err(|error| CaptureError::Unclear(error.in_full()))?;
    let schemas = primary.select(include_str!("schemas.sql"), &[]).await;
    match schemas.map_err(|error| CaptureError::Unclear(format!("cannot list the schemas: {error}")))? {
        none if none.is_empty() => Err(CaptureError::Unclear(
            "the database has no table that this login can see; run the migrations first".to_owned(),
        )),
        schemas => Ok(schemas.into_iter().collect()),
    }
}

/// The name in the database's one capability row, since the row is judged only under that name. Otherwise it is the
/// database's own.
pub(super) async fn name(addresses: &[Address], schemas: &BTreeSet<String>) -> Result<Label, CaptureError> {
    let table = |schema: &String| TableName { schema: schema.clone(), table: CAPABILITY_TABLE.to_owned() };
    let scope = Scope { capabilities: schemas.iter().map(table).collect(), ..Scope::default() };
    let snapshot = OneShot::new(addresses, scope).snapshot().await;
    let mut declared = Vec::new();
    for rows in snapshot.contents.iter().flat_map(|contents| contents.ledgers.capabilities.values()) {
        if let Rows::Read(rows) = rows {
            declared.extend(rows.iter().map(|row| row.contract_name.as_str()));
        }
    }
    let name = match declared[..] {
        [] => addresses.first().map_or("", Address::database),
        [only] => only,
        _ => {
            return Err(CaptureError::Unclear(format!(
                "the database declares {}; give --name",
                declared.join(" and ")
            )));
        }
    };
    name.parse().map_err(|rule| CaptureError::Unclear(format!("{name:?} cannot name a contract ({rule}); give --name")))
}
