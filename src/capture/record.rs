//! Records what a snapshot holds, as a contract.

use std::{borrow::Cow, collections::BTreeSet};

use strum::VariantArray;

use super::{
    dependencies::Dependencies,
    fitness::{CaptureError, readable, require_plain_roles, require_ready, unclear},
    owners::owners,
    patterns::unmatched,
    profiles::Recorder,
    request::CaptureRequest,
};
use crate::{
    audit::{Lookup, SecurableIndex, fold, natural, objects_by_profile, objects_elsewhere, partitioned},
    contract::{Capability, Contract, Exactness, History, Migration, SUPPORTED_MAJORS},
    model::{
        Attribute, Catalog, HistoryRow, HistorySource, HistoryTool, Installation, Item, Ledgers, Object, ObjectKind,
        Objects, Record, Rows, Snapshot, TableName, Usage, Value, identifier,
    },
};

/// The contract of a snapshot that was taken with the scope from [`capture_scope`](super::capture_scope), and notes on it.
pub fn capture(
    snapshot: &Snapshot,
    request: &CaptureRequest,
    usages: &[Usage],
) -> Result<(Contract, Vec<String>), CaptureError> {
    let mut contract = request.empty_contract();
    let (contents, catalog) = readable(snapshot, &contract)?;
    add_ledgers(&mut contract, &contents.ledgers, request)?;

    let dependencies = Dependencies::of(usages.to_vec(), &contract);
    let players: Vec<(&str, &str)> = request.roles.iter().map(|(name, role)| (&**name, role.as_str())).collect();
    contract.objects = recorded(&contract, objects_by_profile(catalog, &contract.schemas, &players))?;
    let elsewhere = dependencies.elsewhere.iter().map(|(kind, name)| Item::object(*kind, name));
    contract.dependencies = recorded(&contract, objects_elsewhere(catalog, elsewhere, &players))?;
    add_partitions(&mut contract, catalog, request);
    if let Some(installation) = &contents.installation {
        add_installation(&mut contract, installation, &dependencies);
    }

    let lookup = Lookup { catalog, index: &SecurableIndex::of(&catalog.authority) };
    let recorder = Recorder { contents, lookup, contract: &contract, dependencies: &dependencies };
    let profile = |(name, role): (_, &String)| {
        (Clone::clone(name), recorder.profile(role, request.exceptions.get(name).unwrap_or(&BTreeSet::new())))
    };
    contract.profiles = request.roles.iter().map(profile).collect();
    contract.owners = owners(lookup, &contract, &dependencies);

    require_plain_roles(catalog, &contract)?;
    let mut notes = require_ready(snapshot, &contract)?;
    notes.extend(unmatched(catalog, &contract, usages));
    Ok((contract, notes))
}

fn add_ledgers(contract: &mut Contract, ledgers: &Ledgers, request: &CaptureRequest) -> Result<(), CaptureError> {
    contract.history = ledgers.histories.iter().next().map(|(source, rows)| history(source, rows)).transpose()?;
    contract.capability = capability(ledgers, &request.name)?;
    if let Some(revisions) = &request.revisions {
        let Some(history) = contract.history.as_mut().filter(|history| history.tool == HistoryTool::Alembic) else {
            return unclear(
                "--revisions is for Alembic, whose table keeps only heads; this database has no such history",
            );
        };
        history.earlier =
            Some(revisions.iter().filter(|it| history.required().all(|head| head.id != **it)).cloned().collect());
    }
    // QingLong requires an exact database, of a major that it was tested on.
    if contract.history.as_ref().is_some_and(|history| history.tool == HistoryTool::Qinglong) {
        contract.postgresql.max = Some(*SUPPORTED_MAJORS.end());
        contract.exact = request.exact.clone().or(Some(Exactness::VARIANTS.iter().copied().collect()));
    }
    Ok(())
}

fn add_partitions(contract: &mut Contract, catalog: &Catalog, request: &CaptureRequest) {
    let (mut each, mut together) = (Vec::new(), Vec::new());
    for table in partitioned(catalog, contract) {
        let mut shared = table.in_common();
        // A lone partition does not show what the next one will have, unless an earlier contract says so.
        if table.leaves().count() < 2 {
            shared.retain(|rule| request.each_partition.get(table.name).is_some_and(|earlier| earlier.contains(rule)));
        }
        together.extend(table.summary(&shared).map(|summary| (table.name.clone(), summary)));
        each.extend((!shared.is_empty()).then(|| (table.name.clone(), shared)));
    }
    contract.each_partition.extend(each);
    contract.partitions.extend(together);
}

fn add_installation(contract: &mut Contract, installation: &Installation, dependencies: &Dependencies) {
    let is_in_use = |name: &String| {
        dependencies.extensions.contains(name) || contract.object(ObjectKind::Extension, &identifier(name)).is_some()
    };
    contract.extensions = installation.extensions.clone().into_iter().filter(|(name, _)| is_in_use(name)).collect();
    contract.encoding = Some(installation.encoding.clone());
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
        let checksums =
            Some(applied.checksum.to_string()).into_iter().filter(|checksum| !checksum.is_empty()).collect();
        Migration { id: (*id).to_owned(), checksums, optional: false }
    });
    let ledger = rows.first().filter(|_| tool == HistoryTool::Qinglong);
    let history = History {
        stream: ledger.map(|row| row.stream_id.clone()),
        dialect: ledger.map(|row| row.dialect.clone()),
        baseline: folded.baseline.map(str::to_owned),
        earlier: None,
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

/// The objects as a contract has them, less what it ignores.
pub(super) fn recorded(contract: &Contract, objects: Vec<(Item, Cow<Object>)>) -> Result<Objects, CaptureError> {
    let mut recorded = Objects::new();
    for (item, object) in objects.into_iter().filter(|(item, it)| !contract.ignores(*item, Some(&it.definition))) {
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
        let without_ignored_children = |(attribute, value): (Attribute, &Value)| match (attribute, value) {
            (Attribute::InheritedBy | Attribute::ChildrenWithoutKeys, Value::List(children)) => {
                (attribute, Value::List(children.iter().filter(|it| !contract.ignores_table(it)).cloned().collect()))
            }
            _ => (attribute, value.clone()),
        };
        object.definition = object.definition.iter().map(without_ignored_children).collect();
        recorded.entry(item.kind).or_default().insert(item.name.to_owned(), object.into());
    }
    Ok(recorded)
}
