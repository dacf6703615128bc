//! One spelling for deparsed text that PostgreSQL prints differently after a dump and restore, or
//! on another major. Each rewrite works on tokens and keeps the meaning: stripping casts or
//! brackets wholesale would hide real drift.
//!
//! The text must have been deparsed with `quote_all_identifiers` on, which tells names from keywords.

use super::{
    name::canonical_name,
    syntax::{Node, parse, render},
};

/// The canonical form of a deparsed expression, definition, type or name.
pub fn normalise(text: &str) -> String {
    rewritten(text, |nodes| nodes)
}

/// The same for an index or exclusion constraint, less its name and storage tuning.
pub fn normalise_index(text: &str) -> String {
    rewritten(text, |mut nodes| {
        if nodes.first().is_some_and(|first| first.is("CREATE")) {
            nodes.drain(..nodes.iter().position(|node| node.is("USING")).unwrap_or(0));
        }
        if let Some(at) = nodes.windows(2).position(|pair| pair[0].is("WITH") && matches!(pair[1], Node::Round(_))) {
            nodes.drain(at..at + 2);
        }
        nodes
    })
}

/// The same for a partition's trigger or rule, less its own name and the partition's, so that all can share one text.
pub fn normalise_trigger(text: &str) -> String {
    rewritten(text, |mut nodes| {
        let before_table = if nodes.get(1).is_some_and(|kind| kind.is("RULE")) { "TO" } else { "ON" };
        if let Some(at) = nodes.iter().position(|node| node.is(before_table)) {
            nodes.drain(at..nodes.len().min(at + 4));
        }
        if let Some(at) = nodes.iter().position(|node| matches!(node, Node::Name(_))) {
            nodes.remove(at);
        }
        nodes
    })
}

/// The same for extended statistics, whose columns are printed in the table's order.
pub fn normalise_statistics(text: &str) -> String {
    rewritten(text, |mut nodes| {
        let [on, from] = ["ON", "FROM"].map(|keyword| nodes.iter().position(|node| node.is(keyword)));
        if let Some((on, from)) = on.zip(from).filter(|(on, from)| on < from) {
            let mut columns: Vec<Vec<Node>> =
                nodes[on + 1..from].split(|node| node.is(",")).map(<[Node]>::to_vec).collect();
            columns.sort_by_cached_key(|column| render(&rewrite(column.clone())));
            nodes.splice(on + 1..from, columns.join(&Node::Symbol(",".to_owned())));
        }
        nodes
    })
}

/// The same for a `search_path`, which is kept much as it was typed.
pub fn normalise_path(text: &str) -> String {
    let as_name = |node| if let Node::Word(word) = node { Node::Name(word.to_ascii_lowercase()) } else { node };
    rewritten(text, |nodes| nodes.into_iter().map(as_name).collect())
}

/// Whether two canonical texts are of one rule. A NATURAL join on no common column is printed `ON TRUE`, and after a
/// restore `ON (true)`. Contracts of format 1 hold either, so the two are not made one when they are read.
pub fn is_same_sql(one: &str, other: &str) -> bool {
    let respelled = |text| parse(text).map(bracket_join_conditions);
    one == other || respelled(one).is_some_and(|one| Some(one) == respelled(other))
}

fn bracket_join_conditions(nodes: Vec<Node>) -> Vec<Node> {
    let mut respelled = Vec::<Node>::new();
    for node in nodes {
        respelled.push(match node {
            Node::Round(inner) => Node::Round(bracket_join_conditions(inner)),
            Node::Square(inner) => Node::Square(bracket_join_conditions(inner)),
            _ if node.is("TRUE") && respelled.last().is_some_and(|last| last.is("ON")) => {
                Node::Round(vec![Node::Word("true".to_owned())])
            }
            token => token,
        });
    }
    respelled
}

fn rewritten(text: &str, trim: impl Fn(Vec<Node>) -> Vec<Node>) -> String {
    // Text that cannot be parsed is compared as it stands, which can miss a match but never invent one.
    let Some(nodes) = parse(text) else { return text.to_owned() };
    let mut nodes = rewrite(trim(nodes));
    nodes.pop_if(|last| last.is(";"));
    render(&nodes)
}

fn rewrite(nodes: Vec<Node>) -> Vec<Node> {
    let inside_first = |node| match node {
        Node::Round(inner) => Node::Round(flatten_leftmost_operand(rewrite(inner))),
        Node::Square(inner) => Node::Square(rewrite(inner)),
        token => token,
    };
    let mut nodes: Vec<Node> = nodes.into_iter().map(inside_first).collect();
    let mut at = 0;
    while at < nodes.len() {
        cast_array_elements(&mut nodes, at);
        drop_implied_alias(&mut nodes, at);
        match &mut nodes[at..] {
            // 18 quotes the field.
            [keyword, Node::Round(arguments), ..] if keyword.is("EXTRACT") => {
                if let Some(field) = arguments.first_mut()
                    && let Node::Name(name) | Node::Word(name) | Node::Text(name) = field
                {
                    *field = Node::Word(name.to_lowercase());
                }
            }
            // A name inside a constant is quoted like any other.
            [Node::Text(name), cast, Node::Name(target), ..] if cast.is("::") && target == "regclass" => {
                *name = canonical_name(name).unwrap_or_else(|| name.clone());
            }
            _ => {}
        }
        at += 1;
    }
    nodes
}

/// `((a AND b) AND c)` becomes `(a AND b AND c)`. The parser does that to the leftmost operand only.
fn flatten_leftmost_operand(mut nodes: Vec<Node>) -> Vec<Node> {
    if let [Node::Round(first), next, ..] = nodes.as_slice()
        && let Some(operator) = sole_connective(&nodes)
        && next.is(operator)
        && sole_connective(first) == Some(operator)
    {
        let first = first.clone();
        nodes.splice(..1, first);
    }
    nodes
}

/// AND or OR, if the nodes are a list of operands joined by just that one.
fn sole_connective(nodes: &[Node]) -> Option<&'static str> {
    let mut open_cases = 0;
    let outside_cases = |node: &&Node| {
        open_cases += i32::from(node.is("CASE")) - i32::from(node.is("END"));
        open_cases == 0
    };
    let level: Vec<&Node> = nodes.iter().filter(outside_cases).collect();
    let has = |token| level.iter().any(|node| node.is(token));
    match (has("AND"), has("OR")) {
        _ if has("SELECT") || has("BETWEEN") => None,
        (true, false) => Some("AND"),
        (false, true) => Some("OR"),
        _ => None,
    }
}

/// `(ARRAY[a, b])::text[]` becomes `ARRAY[(a)::text, (b)::text]`, as the parser makes it.
fn cast_array_elements(nodes: &mut Vec<Node>, at: usize) {
    let [Node::Round(array), cast, rest @ ..] = &nodes[at..] else { return };
    let [keyword, Node::Square(elements)] = array.as_slice() else { return };
    let (element_type, after) = rest.split_at(rest.iter().take_while(|node| in_type_name(node)).count());
    let is_flat_array = keyword.is("ARRAY") && !elements.is_empty() && !elements.iter().any(|node| node.is("ARRAY"));
    if !is_flat_array || !cast.is("::") || after.first() != Some(&Node::Square(Vec::new())) {
        return;
    }
    let cast_one = |element: &[Node]| [&[Node::Round(element.to_vec()), cast.clone()], element_type].concat();
    let cast_elements: Vec<Vec<Node>> = elements.split(|node| node.is(",")).map(cast_one).collect();
    let replacement = [keyword.clone(), Node::Square(cast_elements.join(&Node::Symbol(",".to_owned())))];
    nodes.splice(at..at + element_type.len() + 3, replacement);
}

/// `'a'::text AS text` becomes `'a'::text`. A restore spells out the name that a cast gives a column.
fn drop_implied_alias(nodes: &mut Vec<Node>, at: usize) {
    let [constant, cast, rest @ ..] = &nodes[at..] else { return };
    if !cast.is("::") || !(matches!(constant, Node::Text(_)) || constant.is("NULL")) {
        return;
    }
    let decoration = |node: &Node| matches!(node, Node::Round(_) | Node::Square(_));
    let length = rest.iter().take_while(|node| in_type_name(node) || decoration(node)).count();
    if let (full_type, [keyword, Node::Name(alias), ..]) = rest.split_at(length)
        && keyword.is("AS")
        && implied_alias(full_type).is_some_and(|implied| implied == *alias)
    {
        nodes.drain(at + 2 + length..at + 4 + length);
    }
}

/// The catalog's name for a type, which SQL spells otherwise for a few.
fn implied_alias(full_type: &[Node]) -> Option<String> {
    let tokens: Vec<Node> = full_type.iter().filter(|node| in_type_name(node)).cloned().collect();
    if let Node::Name(name) = tokens.last()? {
        return Some(name.clone());
    }
    let spelled = render(&tokens);
    let name = match spelled.as_str() {
        "smallint" => "int2",
        "integer" => "int4",
        "bigint" => "int8",
        "real" => "float4",
        "double precision" => "float8",
        "boolean" => "bool",
        "character" => "bpchar",
        "character varying" => "varchar",
        "bit varying" => "varbit",
        "time without time zone" => "time",
        "time with time zone" => "timetz",
        "timestamp without time zone" => "timestamp",
        "timestamp with time zone" => "timestamptz",
        same => same,
    };
    Some(name.to_owned())
}

/// Whether the node can be part of a type's name, less its modifier and array brackets.
fn in_type_name(node: &Node) -> bool {
    match node {
        Node::Word(word) => word.starts_with(char::is_lowercase),
        _ => matches!(node, Node::Name(_)) || node.is("."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_rule_become_one() {
        for (one, other, canonical) in [
            (
                r#"(("a")::"text" = ANY ((ARRAY['x'::character varying, 'y'::character varying])::"text"[]))"#,
                r#"(("a")::"text" = ANY (ARRAY[('x'::character varying)::"text", ('y'::character varying)::"text"]))"#,
                "((a)::text = ANY (ARRAY[('x'::character varying)::text, ('y'::character varying)::text]))",
            ),
            (r#"((("a" AND "b") AND "c") AND "d")"#, r#"("a" AND "b" AND "c" AND "d")"#, "(a AND b AND c AND d)"),
            (r#"EXTRACT(year FROM "d")"#, r#"EXTRACT("year" FROM "d")"#, "EXTRACT (year FROM d)"),
            (r#" SELECT 'a'::"text" AS "text";"#, "SELECT\n  'a'::\"text\"", "SELECT 'a'::text"),
            (r#""nextval"('"s"."q"'::"regclass")"#, r#""nextval"('s.q'::"regclass")"#, "nextval('s.q'::regclass)"),
        ] {
            assert_eq!(normalise(one), canonical);
            assert_eq!(normalise(other), canonical);
        }
    }

    #[test]
    fn different_rules_stay_different() {
        for (one, other) in [
            (r#"(("a" OR "b") AND "c")"#, r#"("a" OR ("b" AND "c"))"#),
            (r#"(("a" - "b") - "c")"#, r#"("a" - ("b" - "c"))"#),
            (r#"("a" = 'x  y')"#, r#"("a" = 'x y')"#),
            (r#"("a" = '"x"')"#, r#"("a" = 'x')"#),
            (r#"("a" = true)"#, r#"("a" = "true")"#),
            (r#"("a")::integer"#, r#"("a")::bigint"#),
            (r#"("A" > 1)"#, r#"("a" > 1)"#),
        ] {
            assert_ne!(normalise(one), normalise(other));
        }
    }

    #[test]
    fn an_index_loses_its_name_and_tuning_only() {
        let text =
            r#"CREATE INDEX "USING" ON ONLY "s"."t" USING "btree" ("a" DESC) WITH ("fillfactor"='70') WHERE "b""#;
        assert_eq!(normalise_index(text), "USING btree(a DESC) WHERE b");
    }

    #[test]
    fn a_partitions_trigger_loses_its_own_name_and_its_tables() {
        let text = r#"CREATE TRIGGER "ON" BEFORE UPDATE OF "a" ON "s"."t_1" FOR EACH ROW EXECUTE FUNCTION "s"."f"()"#;
        assert_eq!(normalise_trigger(text), "CREATE TRIGGER BEFORE UPDATE OF a FOR EACH ROW EXECUTE FUNCTION s.f()");
    }

    #[test]
    fn lists_that_postgresql_respells_have_one_spelling() {
        assert_eq!(
            [r#"Shop,json,"$user""#, r#"shop, "json", "$user""#].map(normalise_path),
            [r#"shop, json, "$user""#; 2]
        );
        assert_eq!(
            normalise_statistics(r#"CREATE STATISTICS "s" ON "c", "b" FROM "t""#),
            "CREATE STATISTICS s ON b, c FROM t"
        );
    }

    #[test]
    fn text_too_deep_to_parse_is_left_alone() {
        let text = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
        assert_eq!(normalise(&text), text);
    }
}
