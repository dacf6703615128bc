//! Works out what an expression gives for a row of which little is known, without asking PostgreSQL.
//!
//! It knows only forms that cannot raise an error, and gives `None` for any other. The text must have been deparsed,
//! so that every operation is in brackets, and every name that is not built in has its schema.

use std::collections::BTreeSet;

use super::{
    built_ins::{GENERATORS, apply, call, in_utc, is_scalar},
    known::Known,
    syntax::{Node, has, parse, render, split, visit},
    types::TypeName,
};

/// A double holds a whole number of this many digits exactly.
const MAX_DIGITS: usize = 15;

const CLOCK_KEYWORDS: [&str; 3] = ["CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP"];
/// A deparsed expression.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression(pub(super) Vec<Node>);

/// A call of a function.
#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// The function's name, which has a schema unless it is built in.
    pub name: String,
    /// How many arguments it is given.
    pub arguments: usize,
    /// The sequence that it draws from, if it is `nextval`.
    pub sequence: Option<String>,
}

/// What is known of each column, by unquoted name. A domain's value is the column `VALUE`.
pub type Row<'a> = &'a dyn Fn(&str) -> Option<Known>;

impl Expression {
    /// Text that cannot be parsed, or that could not be read, is an expression of which nothing is known.
    pub fn of(sql: &str) -> Self {
        Self(parse(sql).unwrap_or_default())
    }

    /// Its value for the row, or `None` if it may raise an error.
    pub fn evaluate(&self, row: Row) -> Option<Known> {
        evaluate(&self.0, row)
    }

    /// The conditions that must all hold for it to.
    pub fn conjuncts(&self) -> Vec<Self> {
        match self.0.as_slice() {
            [Node::Round(inner)] => Self(inner.clone()).conjuncts(),
            nodes if has(nodes, "AND") => split(nodes, "AND").flat_map(|one| Self(one.to_vec()).conjuncts()).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The column that it is, if it is no more than that.
    pub fn column(&self) -> Option<&str> {
        if let [node] = self.0.as_slice() { node.name() } else { None }
    }

    /// The column that it requires not to be null, if it does nothing else.
    pub fn required_column(&self) -> Option<&str> {
        match self.0.as_slice() {
            [column, is, not, null] if is.is("IS") && not.is("NOT") && null.is("NULL") => column.name(),
            _ => None,
        }
    }

    /// The names in it that may be columns.
    pub fn names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        visit(&self.0, &mut |nodes| {
            let mut in_a_type = false;
            for (at, node) in nodes.iter().enumerate() {
                in_a_type = node.is("::") || (in_a_type && !node.is_operator() && !node.is(",") && !node.is_keyword());
                if !in_a_type && !matches!(nodes.get(at + 1), Some(Node::Round(_))) {
                    names.extend(node.name());
                }
            }
        });
        names
    }

    /// Every call in it.
    pub fn calls(&self) -> Vec<Call> {
        let mut calls = Vec::new();
        visit(&self.0, &mut |nodes| {
            for (at, pair) in nodes.windows(2).enumerate() {
                let [function, Node::Round(arguments)] = pair else { continue };
                let start = if at >= 2 && nodes[at - 1].is(".") { at - 2 } else { at };
                let is_a_type = function.is("varying") || (start > 0 && nodes[start - 1].is("::"));
                if function.name().is_none() || function.is_keyword() || is_a_type {
                    continue;
                }
                let name = render(&nodes[start..=at]);
                let sequence = match arguments.as_slice() {
                    [Node::Text(sequence), ..] if name == "nextval" => Some(sequence.clone()),
                    _ => None,
                };
                let arguments = if arguments.is_empty() { 0 } else { split(arguments, ",").count() };
                calls.push(Call { name, arguments, sequence });
            }
        });
        calls
    }
}

impl Call {
    /// Whether it is of a built-in function that gives one value for each row.
    pub(super) fn is_scalar(&self) -> bool {
        is_scalar(&self.name)
    }

    /// Whether it reads a setting, which an older build does not make. With one argument it then fails, and with two it
    /// gives null.
    pub fn reads_a_setting(&self) -> bool {
        self.name == "current_setting"
    }
}

fn evaluate(nodes: &[Node], row: Row) -> Option<Known> {
    let of = |nodes| evaluate(nodes, row);
    match nodes {
        [case, branches @ .., end] if case.is("CASE") && end.is("END") => first_branch(branches, row),
        _ if has(nodes, "CASE") => None,
        _ if has(nodes, "OR") => connective(split(nodes, "OR"), true, row),
        _ if has(nodes, "AND") => connective(split(nodes, "AND"), false, row),
        [not, operand @ ..] if not.is("NOT") => Some(negated(of(operand)?)),
        _ if has(nodes, "IS") => {
            let (operand, test) = nodes.split_at(nodes.iter().position(|node| node.is("IS"))?);
            passes(&of(operand)?, &test[1..], row)
        }
        [time, at, _time, _zone, zone @ ..] if at.is("AT") => in_utc(&of(zone)?, &of(std::slice::from_ref(time))?),
        [time @ .., at, _time, _zone, zone, cast, _text] if at.is("AT") && cast.is("::") => {
            in_utc(&of(std::slice::from_ref(zone))?, &of(time)?)
        }
        _ => match (nodes.iter().position(Node::is_operator), nodes.iter().position(|node| node.is("::"))) {
            (Some(at), _) => operation(&of(&nodes[..at])?, &nodes[at], &nodes[at + 1..], row),
            (None, Some(at)) => cast(&nodes[..at], &nodes[at + 1..], row),
            (None, None) => term(nodes, row),
        },
    }
}

/// PostgreSQL evaluates the operands of a rule from the left, and stops at the first that is `decisive`.
fn connective<'a>(operands: impl Iterator<Item = &'a [Node]>, decisive: bool, row: Row) -> Option<Known> {
    let mut result = Known::Boolean(!decisive);
    for operand in operands {
        result = match (evaluate(operand, row)?, result) {
            (Known::Boolean(value), _) if value == decisive => return Some(Known::Boolean(value)),
            (Known::Boolean(_), so_far) => so_far,
            (Known::Null, Known::Boolean(_) | Known::Null) => Known::Null,
            _ => Known::Anything,
        };
    }
    Some(result)
}

fn negated(value: Known) -> Known {
    if let Known::Boolean(value) = value { Known::Boolean(!value) } else { value }
}

/// The result of whatever follows IS, which is never null.
fn passes(value: &Known, test: &[Node], row: Row) -> Option<Known> {
    let is_known = matches!(value, Known::Null | Known::Boolean(_));
    Some(match test {
        [not, test @ ..] if not.is("NOT") => negated(passes(value, test, row)?),
        [null] if null.is("NULL") && *value != Known::Anything => Known::Boolean(*value == Known::Null),
        [truth] if is_known && (truth.is("TRUE") || truth.is("FALSE")) => {
            Known::Boolean(*value == Known::Boolean(truth.is("TRUE")))
        }
        [word] if word.is("NULL") || word.is("TRUE") || word.is("FALSE") => Known::NotNull,
        [distinct, _from, other @ ..] if distinct.is("DISTINCT") => match (value, &evaluate(other, row)?) {
            (Known::Anything, _) | (_, Known::Anything) => Known::NotNull,
            (Known::Null, other) | (other, Known::Null) => Known::Boolean(*other != Known::Null),
            (value, other) => apply(value, "<>", other)?,
        },
        _ => return None,
    })
}

/// The value of a CASE whose conditions are all known, and which has no other CASE in it.
fn first_branch(branches: &[Node], row: Row) -> Option<Known> {
    let mut sides = split(branches, "ELSE");
    let mut conditional = split(sides.next().filter(|_| !has(branches, "CASE"))?, "WHEN");
    // A CASE that compares one operand has that before its first WHEN.
    conditional.next().filter(|operand| operand.is_empty())?;
    for branch in conditional {
        let mut parts = split(branch, "THEN");
        match evaluate(parts.next()?, row)? {
            Known::Boolean(true) => return evaluate(parts.next()?, row),
            Known::Boolean(false) | Known::Null => {}
            _ => return None,
        }
    }
    sides.next().map_or(Some(Known::Null), |otherwise| evaluate(otherwise, row))
}

fn operation(left: &Known, operator: &Node, right: &[Node], row: Row) -> Option<Known> {
    let Node::Symbol(operator) = operator else { return None };
    let [quantifier, Node::Round(array)] = right else { return apply(left, operator, &evaluate(right, row)?) };
    if !quantifier.is("ANY") && !quantifier.is("ALL") {
        return apply(left, operator, &evaluate(right, row)?);
    }
    let [keyword, Node::Square(elements)] = array.as_slice() else { return None };
    let each = split(elements, ",").map(|element| apply(left, operator, &evaluate(element, row)?));
    let results: Vec<Known> = each.collect::<Option<_>>().filter(|_| keyword.is("ARRAY"))?;
    let decisive = Known::Boolean(quantifier.is("ANY"));
    Some(match results.first()? {
        _ if results.contains(&decisive) => decisive,
        first if results.iter().all(|other| other == first) => first.clone(),
        _ => Known::Anything,
    })
}

fn cast(operand: &[Node], target: &[Node], row: Row) -> Option<Known> {
    let target = TypeName::of_nodes(target)?;
    match operand {
        // PostgreSQL checked a constant when the expression was stored.
        [Node::Text(text)] if target.is_number() => Some(number(text)),
        [Node::Text(text)] if target.compares_as_written(text) => Some(Known::Text(text.clone())),
        [Node::Text(text)] if target.is_array && text == "{}" => Some(Known::EmptyArray),
        [Node::Text(text)] if target.is(&["jsonb"]) => {
            Some(serde_json::from_str(text).map_or(Known::NotNull, Known::Json))
        }
        [Node::Text(_)] => Some(Known::NotNull),
        [keyword, Node::Square(elements)] if keyword.is("ARRAY") && elements.is_empty() => Some(Known::EmptyArray),
        [null] if null.is("NULL") => Some(Known::Null),
        _ => target.cast(evaluate(operand, row)?),
    }
}

fn number(text: &str) -> Known {
    let is_exact =
        text.len() <= MAX_DIGITS && text.bytes().all(|letter| letter.is_ascii_digit() || b"-.".contains(&letter));
    text.parse().ok().filter(|_| is_exact).map_or(Known::NotNull, Known::Number)
}

fn term(nodes: &[Node], row: Row) -> Option<Known> {
    match nodes {
        [Node::Round(inner)] => evaluate(inner, row),
        [Node::Text(text)] => Some(Known::Text(text.clone())),
        [Node::Word(digits), ..] if digits.starts_with(|first: char| first.is_ascii_digit()) => {
            Some(number(&render(nodes)))
        }
        [word] if word.is("true") || word.is("false") => Some(Known::Boolean(word.is("true"))),
        [word] | [word, Node::Round(_)] if CLOCK_KEYWORDS.iter().any(|clock| word.is(clock)) => Some(Known::Now),
        [word] if word.is("CURRENT_USER") || word.is("SESSION_USER") => Some(Known::NotNull),
        [keyword, Node::Square(elements)] if keyword.is("ARRAY") => arguments(elements, row).map(|_| Known::NotNull),
        [keyword, Node::Round(inner)] if keyword.is("TRIM") => {
            let text = split(inner, "FROM").last()?;
            call("btrim", &arguments(text, row)?)
        }
        [Node::Word(function), Node::Round(inner)] => call(function, &arguments(inner, row)?),
        [_schema, _dot, Node::Word(function), Node::Round(inner)] if inner.is_empty() => {
            GENERATORS.contains(&function.as_str()).then_some(Known::Fresh)
        }
        [_schema, _dot, function, Node::Round(length)] if function.is("gen_random_bytes") => {
            matches!(evaluate(length, row)?, Known::Number(12.0..=1024.0)).then_some(Known::Fresh)
        }
        [column] => row(column.name()?),
        [_table, dot, column] if dot.is(".") => row(column.name()?),
        _ => None,
    }
}

fn arguments(list: &[Node], row: Row) -> Option<Vec<Known>> {
    split(list, ",").filter(|argument| !argument.is_empty()).map(|argument| evaluate(argument, row)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Known::*, *};

    fn value(sql: &str) -> Option<Known> {
        Expression::of(sql).evaluate(&|column| match column {
            "n" => Some(Null),
            "five" => Some(Number(5.0)),
            "word" => Some(Text("new".to_owned())),
            "old" => Some(Anything),
            _ => None,
        })
    }

    #[test]
    fn what_is_known_of_the_operands_carries_through() {
        for (sql, expected) in [
            ("((n > 0))", Null),
            ("((old + n) > 0)", Null),
            ("((n IS NULL) OR s.weird(n))", Boolean(true)),
            ("(n IS NOT NULL)", Boolean(false)),
            ("((five >= 0) AND (five < (6)::numeric))", Boolean(true)),
            ("(five > '-1'::integer)", Boolean(true)),
            ("(five <> 5.0)", Boolean(false)),
            (
                "((word)::text = ANY (ARRAY[('a'::character varying)::text, ('new'::character varying)::text]))",
                Boolean(true),
            ),
            ("(word <> ALL (ARRAY['a'::text, 'new'::text]))", Boolean(false)),
            ("(n = ANY (ARRAY[1, 2]))", Null),
            ("(length(TRIM (BOTH FROM n)) > 0)", Null),
            ("(char_length(word) <= 2)", Boolean(false)),
            ("(COALESCE (n, 0) > 0)", Boolean(false)),
            ("(word < 'z'::text)", NotNull),
            ("(old > 0)", Anything),
            ("(now() AT TIME ZONE 'utc'::text)", Now),
            ("(public.uuid_generate_v4())::text", Fresh),
            ("(jsonb_typeof('{}'::jsonb) = 'object'::text)", Boolean(true)),
            ("(cardinality('{}'::text[]) <= 10)", Boolean(true)),
            ("(num_nonnulls(n, five) <= 1)", Boolean(true)),
            ("((n > 0) IS TRUE)", Boolean(false)),
            ("((n > 0) IS NOT FALSE)", Boolean(true)),
            ("(n IS DISTINCT FROM 1)", Boolean(true)),
            ("CASE WHEN (n > 0) THEN false WHEN (five = 5) THEN true ELSE false END", Boolean(true)),
            ("encode(public.gen_random_bytes(16), 'hex'::text)", Fresh),
        ] {
            assert_eq!(value(sql), Some(expected), "{sql}");
        }
    }

    #[test]
    fn nothing_is_known_of_what_may_raise_an_error_or_make_something_of_a_null() {
        for sql in [
            "(GREATEST (n, 0) > 0)",
            "(s.length(n) > 0)",
            "(n OPERATOR (s.=) 1)",
            "(1 / old)",
            "(old)::integer",
            "(n)::s.required",
            "CASE WHEN (old > 0) THEN (1 / five) ELSE 1 END",
            "CASE five WHEN 5 THEN false ELSE true END",
            "current_setting('app.tenant'::text)",
            "",
        ] {
            assert_eq!(value(sql), None, "{sql}");
        }
    }

    #[test]
    fn columns_and_calls_are_told_from_types() {
        let expression = Expression::of(r#"(s.f(("A")::character varying(3), length(b)) > nextval('s.q'::regclass))"#);
        assert!(["A", "b"].iter().all(|name| expression.names().contains(name)));
        assert!(["length", "character", "regclass"].iter().all(|name| !expression.names().contains(name)));
        let calls: Vec<_> = expression.calls().into_iter().map(|call| (call.name, call.sequence)).collect();
        let expected = [("s.f", None), ("nextval", Some("s.q")), ("length", None)];
        assert_eq!(calls, expected.map(|(name, sequence)| (name.to_owned(), sequence.map(str::to_owned))));
    }
}
