//! The names of tables and hosts, and SQL's quoting, which is the same here whatever PostgreSQL's version.

use std::{collections::HashSet, fmt, sync::LazyLock};

use serde::{Serialize, Serializer};

/// Words that keep their quotes: those that PostgreSQL 16 to 18 reserve, and those that name
/// another type when bare. Contracts are spelled by this list, so it is part of their format.
const QUOTED: &str = "all analyse analyze and any array as asc asymmetric authorization binary bit both case cast char \
    character check collate collation column concurrently constraint create cross current_catalog current_date \
    current_role current_schema current_time current_timestamp current_user dec decimal default deferrable desc \
    distinct do else end except false fetch float for foreign freeze from full grant group having ilike in initially \
    inner intersect into is isnull join lateral leading left like limit localtime localtimestamp natural not notnull \
    null offset on only or order outer overlaps placing primary references returning right select session_user similar \
    some symmetric system_user table tablesample then to trailing true union unique user using variadic verbose when \
    where window with";

static QUOTED_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| QUOTED.split(' ').collect());

/// An identifier, quoted only where it must be.
pub fn identifier(name: &str) -> String {
    let plain = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && name.bytes().all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !QUOTED_WORDS.contains(name);
    if plain { name.to_owned() } else { always_quoted(name) }
}

fn always_quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A string constant that reads the same whatever `standard_conforming_strings` is.
pub fn literal(text: &str) -> String {
    let escape = if text.contains('\\') { "E" } else { "" };
    format!("{escape}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// A table and its schema. It displays as SQL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableName {
    /// The schema's name, unquoted.
    pub schema: String,
    /// The table's name, unquoted.
    pub table: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", identifier(&self.schema), identifier(&self.table))
    }
}

impl Serialize for TableName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One host of a database URL. It displays as `db1:5432`, and holds nothing that is unsafe to show.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostName {
    /// A name, an IP address, or the folder of a socket.
    pub host: String,
    /// The TCP port, which is also part of a socket's name.
    pub port: u16,
}

impl fmt::Display for HostName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}
