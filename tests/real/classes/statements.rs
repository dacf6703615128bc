//! What the old build does. Some of it is meant to be refused.
//!
//! A new column is assumed not to upset `SELECT *`, so every statement names its columns. A wider type is assumed to
//! cost a prepared statement one error, so none is prepared.

use fastrand::Rng;

use super::{
    schema::{Column, Schema, Table},
    template::{expand, templates},
};

pub fn random_statements(schema: &Schema, random: &mut Rng) -> Vec<String> {
    let mut statements = templates(include_str!("sql/work.sql"));
    for table in &schema.tables {
        statements.extend(with_ordinary_values(table));
        for column in &table.columns {
            statements.extend(with_edge_values(table, column));
        }
    }
    statements.iter().map(|template| expand(template, random)).collect()
}

fn with_ordinary_values(table: &Table) -> Vec<String> {
    let required = || table.columns.iter().filter(|column| column.is_required());
    let required_names: String = required().map(|column| format!(", {}", column.kind.name)).collect();
    let required_values: String = required().map(|column| format!(", {}", column.ordinary_value())).collect();
    let fill_in = |template: &String| {
        template
            .replace("@table", table.name)
            .replace("@columns", &table.list(|column| column.kind.name))
            .replace("@values", &table.list(Column::ordinary_value))
            .replace("@taken_values", &table.list(Column::taken_value))
            .replace(", @required_columns", &required_names)
            .replace(", @required_values", &required_values)
    };
    templates(include_str!("sql/work_on_each_table.sql")).iter().map(fill_in).collect()
}

/// One write for each edge of a column, with nothing else in it that could be refused.
fn with_edge_values(table: &Table, column: &Column) -> Vec<String> {
    let (name, columns, target) = (table.name, table.column_names(), column.kind.name);
    let write = |edge: &'static str| {
        let values = table.list(|other| if other.kind.name == target { edge } else { other.ordinary_value() });
        format!(
            "{{INSERT INTO {name} ({columns}) VALUES (7, {values})|UPDATE {name} SET {target} = {edge} WHERE id = 3}} \
             RETURNING {target};"
        )
    };
    column.kind.edges.iter().copied().chain(["NULL", column.taken_value()]).map(write).collect()
}
