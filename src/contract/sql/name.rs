//! Reads the names that a contract or a command line spells in SQL.

use super::{
    syntax::{Node, parse, render},
    types::TypeName,
};
use crate::model::{TableName, identifier};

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

/// A routine's name as GRANT needs it. Without a mode, PostgreSQL also matches the types against the OUT arguments of
/// procedures, and finds `p(integer, integer)` ambiguous beside `p(integer, OUT integer)`.
pub fn with_input_mode(routine: &str) -> String {
    let Some(mut nodes) = parse(routine) else { return routine.to_owned() };
    if let Some(Node::Round(types)) = nodes.last_mut()
        && !types.is_empty()
    {
        types.insert(0, Node::Word("IN".to_owned()));
    }
    render(&nodes)
}

/// Splits `schema.table.column` into the table's name and the column's, both still quoted.
pub fn split_last(name: &str) -> Option<(String, String)> {
    let mut names: Vec<String> = dotted(&parse(name)?)?.iter().map(|name| identifier(name)).collect();
    let last = names.pop()?;
    Some((names.join("."), last))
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

/// The table that `SCHEMA.TABLE` names.
pub fn table_name(text: &str) -> Result<TableName, &'static str> {
    let names = parse(text).and_then(|nodes| <[String; 2]>::try_from(dotted(&nodes)?).ok());
    names.map(|[schema, table]| TableName { schema, table }).ok_or("expected SCHEMA.TABLE")
}

/// The name of a routine or an operator without its argument types, or `None` for any other object.
pub fn without_arguments(name: &str) -> Option<&str> {
    let mut is_quoted = false;
    let opens = |letter: char| {
        is_quoted ^= letter == '"';
        letter == '(' && !is_quoted
    };
    name.split_once(opens).map(|(stem, _)| stem.trim_end())
}

/// The types that a routine or an operator with this name takes.
pub fn argument_types(name: &str) -> Vec<TypeName> {
    match parse(name).and_then(|mut nodes| nodes.pop()) {
        Some(Node::Round(types)) => types.split(|node| node.is(",")).filter_map(TypeName::of_nodes).collect(),
        _ => Vec::new(),
    }
}

/// The unquoted schema of a qualified name.
pub fn schema_of(name: &str) -> Option<String> {
    match parse(name)?.as_slice() {
        [schema, dot, ..] if dot.is(".") => schema.name().map(str::to_owned),
        _ => None,
    }
}

/// What a statement calls the object with this qualified name, when its schema is on the search path.
pub fn without_schema(name: &str) -> Option<String> {
    Some(render(parse(name)?.get(2..)?))
}

/// The unquoted names in a `search_path`, which PostgreSQL keeps much as it was typed.
pub fn path_schemas(path: &str) -> Vec<String> {
    let name = |nodes: &[Node]| match nodes {
        [Node::Name(name)] => name.clone(),
        _ => render(nodes).replace(' ', "").to_ascii_lowercase(),
    };
    parse(path).unwrap_or_default().split(|node| node.is(",")).map(name).collect()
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
