//! Makes a contract from a snapshot, and refuses one that the same database would not pass.

mod also;
mod detect;
mod inherit;

use std::collections::{BTreeMap, BTreeSet};

pub use also::add_alternatives;
pub use detect::{HistoryChoice, ledger_scope, search_scope};
pub use inherit::inherit;

use super::{
    Question, audit,
    effective::Effective,
    history::fold::{fold, natural},
    partitions::in_common,
    role::{ignored_names, is_creation},
    schema::objects_by_profile,
    snapshot::{Catalog, Contents, HistoryRow, Rows, Snapshot},
};
use crate::{
    contract::{
        Attribute, Capability, Contract, Exception, FORMAT, History, HistorySource, HistoryTool, Item, Label,
        Migration, Objects, Privilege, Privileges, Profile, Record, SUPPORTED_MAJORS, sql::TableName,
    },
    verdict::{Gate, GateReport, Outcome},
};

/// What to capture.
#[derive(Debug, Clone)]
pub struct CaptureRequest {
    /// The contract's name, which is also that of its capability row.
    pub name: Label,
    /// The contract's version.
    pub version: Label,
    /// Unquoted.
    pub schemas: BTreeSet<String>,
    /// The role to record for each profile.
    pub roles: BTreeMap<Label, String>,
    /// The exceptions of each profile.
    pub exceptions: BTreeMap<Label, BTreeSet<Exception>>,
    /// Patterns of things to leave out.
    pub ignore: BTreeSet<String>,
    /// Which history to record.
    pub history: HistoryChoice,
    /// The history's table, if it is not to be searched for.
    pub history_table: Option<TableName>,
}

/// Why no contract was made.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// The database cannot be read, or would fail its own contract at these gates.
    #[error("the database is not fit to be captured")]
    Unfit(Vec<GateReport>),
    /// Something else, in words.
    #[error("{0}")]
    Unclear(String),
}

fn unclear<T>(message: impl Into<String>) -> Result<T, CaptureError> {
    Err(CaptureError::Unclear(message.into()))
}

/// The contract of a snapshot that was taken with the scope from [`ledger_scope`].
pub fn capture(snapshot: &Snapshot, request: &CaptureRequest) -> Result<Contract, CaptureError> {
    let mut contract = request.empty_contract();
    let (contents, catalog) = readable(snapshot, &contract)?;
    for (name, role) in &request.roles {
        let exceptions = request.exceptions.get(name).cloned().unwrap_or_default();
        let profile = Profile { role: role.clone(), exceptions, privileges: Privileges::new() };
        contract
            .profiles
            .insert(name.clone(), Profile { privileges: privileges(catalog, &contract, &profile), ..profile });
    }
    contract.history = contents.histories.iter().next().map(|(source, rows)| history(source, rows)).transpose()?;
    contract.capability = capability(contents, &request.name)?;
    contract.objects = contracted_objects(catalog, &contract)?;
    contract.each_partition = in_common(catalog, &contract);
    require_ready(snapshot, &contract)?;
    Ok(contract)
}

impl CaptureRequest {
    fn empty_contract(&self) -> Contract {
        let (serves, history, capability, objects, each_partition, alternatives, profiles) = Default::default();
        let Self { name, version, schemas, ignore, .. } = self.clone();
        let (format, postgresql) = (FORMAT, SUPPORTED_MAJORS);
        Contract {
            format,
            name,
            version,
            postgresql,
            schemas,
            ignore,
            serves,
            history,
            capability,
            objects,
            each_partition,
            alternatives,
            profiles,
        }
    }
}

/// Whether it is writable and has its standbys is no matter here.
fn require_ready(snapshot: &Snapshot, contract: &Contract) -> Result<(), CaptureError> {
    require(snapshot, contract, &[Gate::Connection, Gate::History, Gate::Capability, Gate::Schema, Gate::Role])
}

fn require(snapshot: &Snapshot, contract: &Contract, gates: &[Gate]) -> Result<(), CaptureError> {
    let audit = audit(snapshot, contract, &Question::default());
    let in_the_way = |report: &&GateReport| {
        gates.contains(&report.gate) && matches!(report.outcome, Outcome::Failed | Outcome::Undecided)
    };
    let unfit: Vec<GateReport> = audit.gates().iter().filter(in_the_way).cloned().collect();
    if unfit.is_empty() { Ok(()) } else { Err(CaptureError::Unfit(unfit)) }
}

fn readable<'a>(snapshot: &'a Snapshot, contract: &Contract) -> Result<(&'a Contents, &'a Catalog), CaptureError> {
    require(snapshot, contract, &[Gate::Connection, Gate::Version])?;
    let contents = snapshot.primary().and_then(|(_, sighting)| sighting.contents.as_ref());
    match contents.map(|contents| (contents, &contents.catalog)) {
        Some((contents, Ok(catalog))) => Ok((contents, catalog)),
        _ => unclear("that is a standby; capture from the primary"),
    }
}

fn rows<'a, T>(table: &TableName, rows: &'a Rows<T>) -> Result<&'a [T], CaptureError> {
    match rows {
        Rows::Read(rows) => Ok(rows),
        Rows::Unread(trouble) => unclear(format!("cannot read {table}: {}. {}", trouble.kind, trouble.kind.remedy())),
        Rows::NoTable | Rows::Malformed => {
            unclear(format!("cannot read {table}: it is missing, has other columns, or has too many rows"))
        }
    }
}

fn history(source: &HistorySource, read: &Rows<HistoryRow>) -> Result<History, CaptureError> {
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

fn capability(contents: &Contents, name: &str) -> Result<Option<Capability>, CaptureError> {
    for (table, read) in &contents.capabilities {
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
fn contracted_objects(catalog: &Catalog, contract: &Contract) -> Result<Objects, CaptureError> {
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
fn privileges(catalog: &Catalog, contract: &Contract, profile: &Profile) -> Privileges {
    let (authority, ignored) = (&catalog.authority, ignored_names(catalog, std::iter::once(contract)));
    let holdings = authority
        .role(&profile.role)
        .map(|role| Effective::ignoring(role, authority, &contract.schemas, &ignored).holdings);
    let mut privileges = Privileges::new();
    for ((target, action), holding) in holdings.into_iter().flatten() {
        if holding.at_hand && (!is_creation(&target, action) || profile.exceptions.contains(&Exception::Ownership)) {
            let held = privileges.entry(target.kind).or_default().entry(target.name).or_default();
            held.insert(Privilege { action, grantable: holding.grantable });
        }
    }
    privileges
}
