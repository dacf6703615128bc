//! Names and constants, quoted the same way whatever PostgreSQL's version.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::syntax::{Node, parse, render};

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

static QUOTED_WORDS: std::sync::LazyLock<std::collections::HashSet<&str>> =
    std::sync::LazyLock::new(|| QUOTED.split(' ').collect());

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

/// The usual spelling of a dotted name with an optional list of argument types, or `None` if the
/// text is anything more than that.
pub fn canonical_name(text: &str) -> Option<String> {
    let mut nodes = parse(text)?;
    let arguments = nodes.pop_if(|last| matches!(last, Node::Round(_)));
    let in_a_type = |node: &Node| match node {
        Node::Word(word) => !word.contains('$'),
        Node::Square(bounds) => bounds.is_empty(),
        _ => matches!(node, Node::Name(_)) || node.is(".") || node.is(","),
    };
    if matches!(&arguments, Some(Node::Round(types)) if !types.iter().all(in_a_type)) {
        return None;
    }
    let path = dotted(&nodes)?.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(".");
    Some(path + &render(arguments.as_slice()))
}

/// Splits `schema.table.column` into the table's name and the column's, both still quoted.
pub fn split_last(name: &str) -> Option<(String, String)> {
    let mut names: Vec<String> = dotted(&parse(name)?)?.iter().map(|name| identifier(name)).collect();
    let last = names.pop()?;
    Some((names.join("."), last))
}

/// Whether a normalised constraint or index may use this column of its own table. A function or
/// type of the same name counts too, which errs on the safe side.
pub fn mentions(definition: &str, column: &str) -> bool {
    fn among(nodes: &[Node], column: &str) -> bool {
        nodes.iter().take_while(|node| !node.is("REFERENCES")).any(|node| match node {
            Node::Word(name) | Node::Name(name) => name == column,
            Node::Round(inner) | Node::Square(inner) => among(inner, column),
            Node::Text(_) | Node::Symbol(_) => false,
        })
    }
    parse(definition).is_none_or(|nodes| among(&nodes, column))
}

/// The identifiers of `a.b.c`, folded to lower case where they are bare, as PostgreSQL does.
fn dotted(nodes: &[Node]) -> Option<Vec<String>> {
    let one = |piece: &[Node]| match piece {
        [Node::Word(word)] => Some(word.to_ascii_lowercase()),
        [Node::Name(name)] if !name.is_empty() && !name.contains('\0') => Some(name.clone()),
        _ => None,
    };
    nodes.split(|node| node.is(".")).map(one).collect()
}

/// A table and its schema.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TableName {
    /// Unquoted.
    pub schema: String,
    /// Unquoted.
    pub table: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", identifier(&self.schema), identifier(&self.table))
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for TableName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let names = parse(&text).and_then(|nodes| <[String; 2]>::try_from(dotted(&nodes)?).ok());
        names.map(|[schema, table]| Self { schema, table }).ok_or("expected SCHEMA.TABLE")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_spelling() {
        for (written, canonical) in [
            (r#""shop"."orders""#, "shop.orders"),
            ("Shop . Orders", "shop.orders"),
            (r#"shop."订单 ""Notes""""#, r#"shop."订单 ""Notes""""#),
            ("shop.user", r#"shop."user""#),
            (r#""shop"."f"("text",character varying[],"s"."T")"#, r#"shop.f(text, character varying[], s."T")"#),
        ] {
            assert_eq!(canonical_name(written).as_deref(), Some(canonical));
        }
    }

    #[test]
    fn anything_more_than_a_name_is_refused() {
        for text in
            ["", "a TO b", "a; DROP TABLE b", "a.", "a, b", "f(1) (2)", "f('x')", "f(a; b)", "f($$)", "a --", "\"a"]
        {
            assert_eq!(canonical_name(text), None, "{text}");
        }
    }
}
