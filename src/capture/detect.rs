//! Finds what a capture must read: the history and capability tables by their shape, and the other schemas in use.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{
    dependencies::Dependencies,
    fitness::{CaptureError, readable, unclear},
    request::{CaptureRequest, HistoryChoice, real_tools},
};
use crate::{
    contract::{Contract, sql::table_name},
    model::{
        Catalog, HistorySource, HistoryTool, Item, Layout, ObjectKind, PartKind, Scope, Snapshot, TableName, Usage,
    },
};

/// The name of the table that holds capability rows.
pub const CAPABILITY_TABLE: &str = "schema_capabilities";
const CAPABILITY_COLUMNS: [&str; 4] = ["contract_name", "contract_version", "migration_id", "capabilities"];

/// The schemas in which to look: the contracted ones, and those where a tool may keep its table apart.
pub fn search_scope(request: &CaptureRequest) -> Scope {
    let elsewhere = match (&request.history, &request.history_table) {
        (HistoryChoice::None, _) => vec![],
        (_, Some(table)) => vec![table.schema.as_str()],
        (HistoryChoice::Column { table, .. }, _) => {
            table.split_once('.').map(|(schema, _)| schema).into_iter().collect()
        }
        (HistoryChoice::Auto, _) => real_tools().filter_map(|tool| tool.layout().schema).collect(),
        (HistoryChoice::Tool(tool), _) => tool.layout().schema.into_iter().chain(["public"]).collect(),
    };
    Scope {
        schemas: request.schemas.iter().cloned().chain(elsewhere.into_iter().map(str::to_owned)).collect(),
        ..Scope::default()
    }
}

/// The scope to capture, from a snapshot that was taken with [`search_scope`].
pub fn capture_scope(snapshot: &Snapshot, request: &CaptureRequest, usages: &[Usage]) -> Result<Scope, CaptureError> {
    let (_, catalog) = readable(snapshot, &request.empty_contract())?;
    if let Some(absent) = request.schemas.iter().find(|schema| !catalog.schemas.contains_key(*schema)) {
        return unclear(format!("the database has no schema {absent:?}"));
    }
    let (contracted, searched) = (tables(catalog, &request.schemas), search_scope(request).schemas);
    let mut found = histories(&contracted, request);
    if found.is_empty() {
        found = histories(&tables(catalog, &searched), request);
    }
    match (&found[..], &request.history) {
        ([], HistoryChoice::Auto) if request.history_table.is_none() => {}
        ([], HistoryChoice::None) | ([_], _) => {}
        ([], _) => {
            return unclear(format!(
                "no such history table is in {}; name it with --history-table",
                Vec::from_iter(searched).join(" or ")
            ));
        }
        _ => {
            let names: Vec<String> =
                found.iter().map(|source| format!("{} in {}", source.tool, source.table)).collect();
            return unclear(format!(
                "the migration history may be {}; say which with --history or --history-table",
                names.join(" or ")
            ));
        }
    }
    let declares = |(name, columns): &&Table| {
        name.table == CAPABILITY_TABLE && CAPABILITY_COLUMNS.iter().all(|column| columns.contains(column))
    };
    let capabilities = contracted.iter().filter(declares).map(|(name, _)| name.clone()).collect();
    let schemas = &request.schemas | &Dependencies::of(usages.to_vec(), &request.empty_contract()).schemas;
    Ok(Scope { schemas, histories: found.into_iter().collect(), capabilities, installation: true, on_standbys: false })
}

/// A table's name and columns.
type Table<'a> = (TableName, Vec<&'a str>);

fn tables<'a>(catalog: &'a Catalog, schemas: &'a BTreeSet<String>) -> Vec<Table<'a>> {
    let tables = catalog.objects(schemas).filter(|(item, _)| item.kind == ObjectKind::Table);
    tables
        .filter_map(|(item, table)| {
            Some((
                table_name(item.name).ok()?,
                table.parts.get(&PartKind::Column)?.keys().map(String::as_str).collect(),
            ))
        })
        .collect()
}

fn histories(tables: &[Table], request: &CaptureRequest) -> Vec<HistorySource> {
    let is_rails = tables.iter().any(|(name, _)| name.table.contains("ar_internal_metadata"));
    let mut found = Vec::new();
    for (name, columns) in
        tables.iter().filter(|(name, _)| request.history_table.as_ref().is_none_or(|wanted| wanted == name))
    {
        let source = |tool, column| HistorySource { tool, table: name.clone(), column };
        let fitting = real_tools().filter(|tool| tool.fits(columns.iter().copied()));
        match &request.history {
            HistoryChoice::None => {}
            HistoryChoice::Column { table, column } => {
                let named = [name.table.clone(), format!("{}.{}", name.schema, name.table)].contains(table);
                if named && columns.contains(&column.as_str()) {
                    found.push(source(HistoryTool::Custom, Some(column.clone())));
                }
            }
            HistoryChoice::Tool(wanted) => {
                found.extend(fitting.filter(|tool| tool == wanted).map(|tool| source(tool, None)))
            }
            HistoryChoice::Auto => {
                let is_likely = |tool: &HistoryTool| {
                    let Layout { table, is_plain, .. } = tool.layout();
                    !is_plain
                        || name.table == table
                        || name.table.contains("migration")
                        || request.history_table.is_some()
                };
                let candidates = fitting.filter(is_likely).filter(|tool| !(is_rails && *tool == HistoryTool::Dbmate));
                // Flyway's table has all of sqlx's columns, so the tool that accounts for the most is taken.
                let best = candidates.max_set_by_key(|tool| tool.layout().columns.split(' ').count());
                found.extend(best.into_iter().map(|tool| source(tool, None)));
            }
        }
    }
    found
}

/// The value of `--history` for a table that no tool's shape fits, but whose name and columns suggest a history.
pub fn likely_history(contract: &Contract) -> Option<String> {
    const WORDS: [&str; 6] = ["migration", "changelog", "schema_version", "schemaversion", "db_version", "evolution"];
    const ID_COLUMNS: [&str; 8] =
        ["version", "migration_id", "migration", "name", "filename", "scriptname", "revision", "id"];
    let mut tables = Item::all(&contract.objects).filter(|(item, _)| item.kind == ObjectKind::Table);
    tables.find_map(|(item, object)| {
        let TableName { schema, table } = table_name(item.name).ok()?;
        let name = table.to_lowercase();
        let is_likely = WORDS.iter().any(|word| name.contains(word)) && !name.ends_with("lock");
        let column = ID_COLUMNS.iter().find(|column| is_likely && object.part(PartKind::Column, column).is_some())?;
        Some(format!("{schema}.{table}:{column}"))
    })
}
