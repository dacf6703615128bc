//! Records what a snapshot holds, as a contract.

use super::{
    fitness::{CaptureError, readable, require_ready, unclear},
    request::CaptureRequest,
};
use crate::{
    audit::{Effective, Reach, fold, ignored_names, in_common, is_creation, natural, objects_by_profile},
    contract::{Capability, Contract, Exception, History, Migration, Privileges, Profile},
    model::{
        Attribute, Catalog, HistoryRow, HistorySource, HistoryTool, Item, Ledgers, Objects, Privilege, Record, Rows,
        Snapshot, TableName,
    },
};

/// The contract of a snapshot that was taken with the scope from [`ledger_scope`](super::ledger_scope).
pub fn capture(snapshot: &Snapshot, request: &CaptureRequest) -> Result<Contract, CaptureError> {
    let mut contract = request.empty_contract();
    let (ledgers, catalog) = readable(snapshot, &contract)?;
    for (name, role) in &request.roles {
        let exceptions = request.exceptions.get(name).cloned().unwrap_or_default();
        let profile = Profile { role: role.clone(), exceptions, privileges: Privileges::new() };
        contract
            .profiles
            .insert(name.clone(), Profile { privileges: privileges(catalog, &contract, &profile), ..profile });
    }
    contract.history = ledgers.histories.iter().next().map(|(source, rows)| history(source, rows)).transpose()?;
    contract.capability = capability(ledgers, &request.name)?;
    contract.objects = contracted_objects(catalog, &contract)?;
    contract.each_partition = in_common(catalog, &contract);
    require_ready(snapshot, &contract)?;
    Ok(contract)
}

fn rows<'a, T>(table: &TableName, rows: &'a Rows<T>) -> Result<&'a [T], CaptureError> {
    match rows {
        Rows::Read(rows) => Ok(rows),
        Rows::Unread(error) => unclear(format!("cannot read {table}: {error}")),
        Rows::NoTable | Rows::Malformed => {
            unclear(format!("cannot read {table}: it is missing, has other columns, or has too many rows"))
        }
    }
}

pub(super) fn history(source: &HistorySource, read: &Rows<HistoryRow>) -> Result<History, CaptureError> {
    let HistorySource { tool, table, column } = source.clone();
    let rows = rows(&table, read)?;
    let folded = fold(tool, rows);
    let mut applied: Vec<_> = folded.applied.iter().collect();
    // A log's order differs between environments, but its ids give one.
    let sequence = |sequence: i64| if tool.layout().record == Record::Log { 0 } else { sequence };
    applied.sort_by_key(|(id, applied)| (sequence(applied.sequence), natural(id)));
    let migrations = applied.into_iter().map(|(id, applied)| {
        let checksums = Some(applied.checksum.clone()).into_iter().filter(|checksum| !checksum.is_empty()).collect();
        Migration { id: (*id).to_owned(), checksums, optional: false }
    });
    let ledger = rows.first().filter(|_| tool == HistoryTool::Qinglong);
    let history = History {
        stream: ledger.map(|row| row.stream_id.clone()),
        dialect: ledger.map(|row| row.dialect.clone()),
        baseline: folded.baseline.map(str::to_owned),
        migrations: migrations.collect(),
        tool,
        table,
        column,
    };
    match history.fault() {
        _ if rows.is_empty() => unclear(format!("{} is empty; migrate first, or pass --history none", history.table)),
        Some(fault) => unclear(fault),
        None => Ok(history),
    }
}

fn capability(ledgers: &Ledgers, name: &str) -> Result<Option<Capability>, CaptureError> {
    for (table, read) in &ledgers.capabilities {
        let Some(row) = rows(table, read)?.iter().find(|row| row.contract_name == name) else { continue };
        let (Ok(version), Ok(capabilities)) = (row.contract_version.parse(), serde_json::from_str(&row.capabilities))
        else {
            return unclear(format!(
                "the row for {name} in {table} must have an integer version and JSON capabilities"
            ));
        };
        return Ok(Some(Capability {
            table: table.clone(),
            version,
            migration: row.migration_id.clone(),
            capabilities,
        }));
    }
    Ok(None)
}

/// The database's objects as a contract has them, with the profiles and patterns of `contract`.
pub(super) fn contracted_objects(catalog: &Catalog, contract: &Contract) -> Result<Objects, CaptureError> {
    let players: Vec<(&str, &str)> =
        contract.profiles.iter().map(|(name, profile)| (&**name, profile.role.as_str())).collect();
    let mut contracted = Objects::new();
    for (item, object) in objects_by_profile(catalog, &contract.schemas, &players) {
        if contract.ignores(item, Some(&object.definition)) {
            continue;
        }
        let mut object = object.into_owned();
        for (kind, named) in &mut object.parts {
            named.retain(|part, _| !contract.ignores(Item { part: Some((*kind, part)), ..item }, None));
            if let Some((part, _)) = named.iter().find(|(_, definition)| definition.has(Attribute::Invalid)) {
                return unclear(format!(
                    "the index {part:?} of {} is invalid; let its build finish, or drop it",
                    item.name
                ));
            }
        }
        object.parts.retain(|_, named| !named.is_empty());
        contracted.entry(item.kind).or_default().insert(item.name.to_owned(), object);
    }
    Ok(contracted)
}

/// What the profile's role holds. What a profile cannot allow is left out, so that the audit reports it.
pub(super) fn privileges(catalog: &Catalog, contract: &Contract, profile: &Profile) -> Privileges {
    let (authority, ignored) = (&catalog.authority, ignored_names(catalog, [contract]));
    let holdings = authority
        .roles
        .named(&profile.role)
        .map(|role| Effective::of(&Reach::of(role, authority), &contract.schemas, &ignored).holdings);
    let mut privileges = Privileges::new();
    for ((target, action), holding) in holdings.into_iter().flatten() {
        if holding.at_hand && (!is_creation(&target, action) || profile.exceptions.contains(&Exception::Ownership)) {
            let held = privileges.entry(target.kind).or_default().entry(target.name).or_default();
            held.insert(Privilege { action, grantable: holding.grantable });
        }
    }
    privileges
}
