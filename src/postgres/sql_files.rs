//! For the tests that hold a list in the code to what the `.sql` files do.

use std::{collections::BTreeSet, fs, path::Path};

/// The text of the wanted `.sql` files under this folder of `src/postgres`.
pub(super) fn sql_under(folder: &str, is_wanted: impl Fn(&Path) -> bool) -> String {
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/postgres").join(folder));
    let files = files.into_iter().map(|file| file.unwrap().into_path());
    let wanted = files.filter(|path| path.extension().is_some_and(|it| it == "sql") && is_wanted(path));
    wanted.map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The tables that some SQL selects from. A function's name is followed by a bracket.
pub(super) fn catalogs_in(sql: &str) -> BTreeSet<&str> {
    let words: Vec<&str> = sql.split_whitespace().collect();
    let sources = words.windows(2).filter(|pair| matches!(pair[0], "FROM" | "JOIN")).map(|pair| pair[1]);
    sources
        .filter(|name| name.starts_with("pg_") && !name.contains('('))
        .map(|name| name.trim_end_matches([')', ',']))
        .collect()
}
