//! Random changes, drawn from the templates in `sql/`. Besides its choices, a template may use these:
//!
//! - `@table` is any table, and `@column` one of its columns.
//! - `@plain` is any table that is not partitioned.
//! - `@new` is a name that nothing has yet.
//!
//! The file that a template is in only keeps the classes in balance. No test expects the class that it names.
//!
//! The templates leave out what the classes assume, and nothing else:
//!
//! - A new column is assumed not to capture a name in an old query, so it is always called `@new`.
//! - A new function that a write sets off is assumed to leave the build's tables alone, so none writes to an old table.
//! - A new key's columns are assumed to stay null, so no UPDATE fills them.
//! - The classes go by the catalogs, so no change writes rows to an old table. One that takes rows away with a table
//!   or a partition does so only where the catalogs show that it is breaking.

use fastrand::Rng;

use super::{
    schema::Schema,
    template::{expand, templates},
};

const MILDEST_FIRST: [&str; 3] =
    [include_str!("sql/safe.sql"), include_str!("sql/risky.sql"), include_str!("sql/breaking.sql")];

/// The one to three parts of a change, each of which is a transaction.
pub fn random_change(schema: &Schema, random: &mut Rng) -> Vec<String> {
    // A change takes the class of its worst part, so parts drawn from all the files would nearly always be breaking.
    // Mild changes are the more frequent because the properties are about them.
    let worst = random.choice([0, 0, 0, 1, 1, 2]).unwrap();
    let count = random.choice([1, 1, 2, 3]).unwrap();
    let part = |number| {
        // The worst part comes last, so that no mild one can hide it, as a new partition would hide the loss of all.
        let file = if number == count { worst } else { random.usize(..=worst) };
        random_part(MILDEST_FIRST[file], &format!("new_{number}"), schema, random)
    };
    (1..=count).map(part).collect()
}

fn random_part(file: &str, new_name: &str, schema: &Schema, random: &mut Rng) -> String {
    let template = random.choice(templates(file)).unwrap();
    let table = random.choice(&schema.tables).unwrap();
    let column = random.choice(&table.columns).unwrap();
    let plain = random.choice(&schema.tables[..schema.tables.len() - 1]).unwrap();
    expand(&template, random)
        .replace("@table", table.name)
        .replace("@column", column.kind.name)
        .replace("@plain", plain.name)
        .replace("@new", new_name)
}
