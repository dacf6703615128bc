//! Reads the shape of a constraint, an index or a trigger, which a contract stores as normalised SQL.

use super::{
    expression::Expression,
    syntax::{Node, has, parse, render, split},
};
use crate::model::{Attribute, Definition};

/// What a constraint or an index does. Two that are equal refuse the same rows, however each was declared.
#[derive(Debug, PartialEq, Eq)]
pub enum Rule {
    /// A CHECK.
    Check(Expression),
    /// A primary key, a unique constraint or a unique index.
    Unique(Index),
    /// An exclusion constraint.
    Exclusion(Index),
    /// An index that is not unique.
    Plain(Index),
    /// A foreign key.
    Foreign(ForeignKey),
}

/// An index, or the one behind a constraint.
#[derive(Debug, PartialEq, Eq)]
pub struct Index {
    /// Its access method.
    pub method: String,
    /// What each entry is made from, less operator classes and orders.
    pub keys: Vec<Expression>,
    /// The columns that entries only carry.
    pub included: Vec<Expression>,
    /// Which rows have an entry.
    pub predicate: Option<Expression>,
    /// Whether two nulls are a duplicate.
    pub nulls_collide: bool,
    /// Whether it can be put off until the commit.
    pub is_deferrable: bool,
    /// The keys as they are written, and what follows them.
    written: Vec<Node>,
}

/// A foreign key.
#[derive(Debug, PartialEq, Eq)]
pub struct ForeignKey {
    /// Its own columns.
    pub columns: Vec<Expression>,
    /// The qualified name of the table that it refers to.
    pub table: String,
    /// Whether a delete there changes rows here, and is not refused.
    pub follows_deletes: bool,
    /// The same for an update.
    pub follows_updates: bool,
    /// Whether it refuses a key of which only a part is null.
    pub is_match_full: bool,
    written: Vec<Node>,
}

impl Rule {
    /// `None` if the text could not be read, or is of no known form. Whether it has been validated is left out.
    pub fn of(definition: &Definition) -> Option<Self> {
        let sql = definition.text(Attribute::Sql);
        let nodes = parse(once_validated(sql).unwrap_or(sql))?;
        match nodes.first()? {
            first if first.is("CHECK") && !has(&nodes, "ENFORCED") => {
                Some(Self::Check(Expression(nodes.get(1..2)?.to_vec())))
            }
            first if first.is("FOREIGN") => ForeignKey::of(nodes).map(Self::Foreign),
            first if first.is("EXCLUDE") => Index::of(&nodes).map(Self::Exclusion),
            first if first.is("UNIQUE") || first.is("PRIMARY") => Index::of(&nodes).map(Self::Unique),
            first if first.is("USING") && definition.has(Attribute::Unique) => Index::of(&nodes).map(Self::Unique),
            first if first.is("USING") => Index::of(&nodes).map(Self::Plain),
            _ => None,
        }
    }

    /// Every expression that it evaluates for a row.
    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Check(condition) => vec![condition],
            Self::Foreign(key) => key.columns.iter().collect(),
            Self::Unique(index) | Self::Exclusion(index) | Self::Plain(index) => {
                index.keys.iter().chain(&index.included).chain(&index.predicate).collect()
            }
        }
    }
}

impl Index {
    fn of(nodes: &[Node]) -> Option<Self> {
        let is_deferrable = has(nodes, "DEFERRABLE");
        let (nodes, predicate) = match nodes.iter().position(|node| node.is("WHERE")) {
            Some(at) => (&nodes[..at], Some(&nodes[at + 1..])),
            None => (nodes, None),
        };
        let start = nodes.iter().position(|node| matches!(node, Node::Round(_)))?;
        let is_about_nulls = |node: &&Node| ["NULLS", "NOT", "DISTINCT"].iter().any(|word| node.is(word));
        Some(Self {
            method: after(nodes, "USING").and_then(Node::name).unwrap_or("btree").to_owned(),
            keys: keys(&nodes[start]),
            included: after(nodes, "INCLUDE").map(keys).unwrap_or_default(),
            // An exclusion constraint's DEFERRABLE comes after its predicate.
            predicate: predicate.map(|all| Expression(split(all, "DEFERRABLE").next().unwrap_or(all).to_vec())),
            nulls_collide: has(nodes, "DISTINCT"),
            is_deferrable,
            written: nodes[start..].iter().filter(|node| !is_about_nulls(node)).cloned().collect(),
        })
    }
}

impl ForeignKey {
    fn of(nodes: Vec<Node>) -> Option<Self> {
        let target = split(&nodes, "REFERENCES").nth(1)?;
        let follows = |event| after(&nodes, event).is_some_and(|action| action.is("CASCADE") || action.is("SET"));
        Some(Self {
            columns: keys(after(&nodes, "KEY")?),
            table: render(&target[..target.iter().position(|node| matches!(node, Node::Round(_)))?]),
            follows_deletes: follows("DELETE"),
            follows_updates: follows("UPDATE"),
            is_match_full: has(&nodes, "FULL"),
            written: nodes,
        })
    }
}

fn after<'a>(nodes: &'a [Node], keyword: &str) -> Option<&'a Node> {
    nodes.iter().skip_while(|node| !node.is(keyword)).nth(1)
}

/// Each key of a bracketed list is a column, a call or a bracketed expression, and then perhaps some options.
fn keys(list: &Node) -> Vec<Expression> {
    let Node::Round(list) = list else { return Vec::new() };
    let key = |nodes: &[Node]| {
        let length = match nodes {
            [_schema, dot, _function, Node::Round(_), ..] if dot.is(".") => 4,
            [_function, Node::Round(_), ..] => 2,
            _ => nodes.len().min(1),
        };
        Expression(nodes[..length].to_vec())
    };
    split(list, ",").map(key).collect()
}

/// A constraint's definition as it will be once it is validated, or `None` if it already is.
pub fn once_validated(sql: &str) -> Option<&str> {
    sql.strip_suffix(" NOT VALID")
}

/// Whether the constraint with this definition is a primary key.
pub fn is_primary_key(sql: &str) -> bool {
    parse(sql).is_some_and(|nodes| nodes.first().is_some_and(|first| first.is("PRIMARY")))
}

/// Whether the trigger with this definition fires only after the rows have been written.
pub fn is_after_trigger(sql: &str) -> bool {
    let is_timing = |node: &Node| ["BEFORE", "AFTER", "INSTEAD"].iter().any(|timing| node.is(timing));
    parse(sql).and_then(|nodes| nodes.into_iter().find(is_timing)).is_some_and(|timing| timing.is("AFTER"))
}

/// Whether two texts are the same but for casts of these columns to text. PostgreSQL adds or drops such casts in a
/// table's rules when a column changes between varchar and text.
pub fn is_same_but_for_casts(one: &str, other: &str, columns: &[&str]) -> bool {
    fn without_casts(nodes: &[Node], columns: &[&str]) -> Vec<Node> {
        let mut kept = Vec::new();
        for node in nodes {
            kept.push(match node {
                Node::Round(inner) => Node::Round(without_casts(inner, columns)),
                Node::Square(inner) => Node::Square(without_casts(inner, columns)),
                token => token.clone(),
            });
            if let [.., Node::Round(operand), cast, target] = kept.as_slice()
                && let [column] = operand.as_slice()
                && column.name().is_some_and(|name| columns.contains(&name))
                && cast.is("::")
                && target.is("text")
            {
                let column = column.clone();
                kept.truncate(kept.len() - 3);
                kept.push(column);
            }
        }
        kept
    }
    let [one, other] = [one, other].map(|text| parse(text).map(|nodes| without_casts(&nodes, columns)));
    one.is_some() && one == other
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Value;

    fn rule(sql: &str, is_unique: bool) -> Rule {
        let attributes = [(Attribute::Sql, Value::Text(sql.to_owned())), (Attribute::Unique, Value::Flag(is_unique))];
        Rule::of(&attributes.into_iter().collect()).unwrap()
    }

    #[test]
    fn a_key_and_the_index_that_was_built_for_it_are_one_rule() {
        for (index, key, is_same) in [
            ("USING btree(a, b)", "PRIMARY KEY (a, b)", true),
            ("USING btree(a) INCLUDE (b)", "UNIQUE (a) INCLUDE (b)", true),
            ("USING btree(a) NULLS NOT DISTINCT", "UNIQUE NULLS NOT DISTINCT (a)", true),
            ("USING btree(a)", "UNIQUE NULLS NOT DISTINCT (a)", false),
            ("USING btree(a)", "UNIQUE (a) DEFERRABLE", false),
            ("USING btree(a) WHERE b", "UNIQUE (a)", false),
        ] {
            assert_eq!(rule(index, true) == rule(key, false), is_same, "{index}");
        }
    }

    #[test]
    fn a_foreign_key_has_its_table_and_its_actions() {
        let sql = r#"FOREIGN KEY (a, "B") REFERENCES s."T"(x, y) ON UPDATE RESTRICT ON DELETE SET NULL NOT VALID"#;
        let Rule::Foreign(key) = rule(sql, false) else { panic!("{sql}") };
        assert_eq!(Vec::from_iter(key.columns.iter().filter_map(Expression::column)), ["a", "B"]);
        assert_eq!((key.table.as_str(), key.follows_deletes, key.follows_updates), (r#"s."T""#, true, false));
    }

    #[test]
    fn a_trigger_is_known_by_its_first_word_of_timing() {
        assert!(is_after_trigger("CREATE TRIGGER before AFTER INSERT ON s.t FOR EACH ROW EXECUTE FUNCTION s.f()"));
        assert!(!is_after_trigger("CREATE TRIGGER t BEFORE INSERT ON s.t FOR EACH ROW EXECUTE FUNCTION s.f('AFTER')"));
        assert!(!is_after_trigger(""));
    }

    #[test]
    fn only_the_casts_of_the_given_columns_are_passed_over() {
        let (with, without) = ("CHECK ((length((a)::text) > 0))", "CHECK ((length(a) > 0))");
        assert!(is_same_but_for_casts(with, without, &["a"]));
        assert!(!is_same_but_for_casts(with, without, &["b"]));
    }
}
