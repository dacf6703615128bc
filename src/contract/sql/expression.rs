//! Works out what an expression gives for a row of which little is known, without asking PostgreSQL.
//!
//! It knows only forms that cannot raise an error, and gives `None` for any other. The text must have been deparsed,
//! so that every operation is in brackets, and every name that is not built in has its schema.

use std::collections::BTreeSet;

use super::{
    syntax::{Node, parse, render},
    types::TypeName,
};

/// A double holds a whole number of this many digits exactly.
const MAX_DIGITS: usize = 15;

const CLOCKS: [&str; 4] = ["now", "transaction_timestamp", "statement_timestamp", "clock_timestamp"];
const CLOCK_KEYWORDS: [&str; 3] = ["CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP"];
/// These give another value at each call. Extensions have the last two, in whatever schema.
const GENERATORS: [&str; 5] = ["nextval", "uuidv4", "uuidv7", "gen_random_uuid", "uuid_generate_v4"];
const LENGTHS: [&str; 3] = ["length", "char_length", "character_length"];
/// These give null for a null, and never raise an error.
const TOTAL: [&str; 9] =
    ["lower", "upper", "btrim", "ltrim", "rtrim", "md5", "octet_length", "cardinality", "jsonb_typeof"];
/// These give null for a null, and may raise an error for anything else.
const STRICT: [&str; 10] = [
    "abs",
    "array_length",
    "date_trunc",
    "jsonb_array_length",
    "pg_column_size",
    "regexp_like",
    "round",
    "strpos",
    "substr",
    "to_tsvector",
];
const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];
/// The operators, besides comparisons, that take any values of their types.
const TOTAL_OPERATORS: [&str; 6] = ["->", "->>", "@>", "<@", "&&", "?"];

/// A deparsed expression.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression(pub(super) Vec<Node>);

/// What is known of a value.
#[derive(Debug, Clone, PartialEq)]
pub enum Known {
    /// It is null.
    Null,
    /// It is this truth value.
    Boolean(bool),
    /// It is this number.
    Number(f64),
    /// It is this text, or this label of an enum.
    Text(String),
    /// It is the present time.
    Now,
    /// It is a value that no other row has.
    Fresh,
    /// It is some value.
    NotNull,
    /// It may be anything, null included.
    Anything,
}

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
        [&CLOCKS[..], &LENGTHS, &TOTAL, &STRICT].iter().any(|names| names.contains(&self.name.as_str()))
    }

    /// Whether it fails in a session that has not made some setting first.
    pub fn needs_a_setting(&self) -> bool {
        self.name == "current_setting" && self.arguments == 1
    }
}

impl Known {
    /// Whether a CHECK with this result lets the row in.
    pub fn passes_a_check(&self) -> bool {
        matches!(self, Self::Null | Self::Boolean(true))
    }

    /// Whether it is sure not to be null.
    pub fn is_not_null(&self) -> bool {
        !matches!(self, Self::Null | Self::Anything)
    }

    /// The result of an operation on these that gives null only for a null.
    fn derived_from<'a>(operands: impl IntoIterator<Item = &'a Self>) -> Self {
        if operands.into_iter().all(Self::is_not_null) { Self::NotNull } else { Self::Anything }
    }
}

/// Calls `look` with the nodes, and with those inside each of their brackets.
pub(super) fn visit<'a>(nodes: &'a [Node], look: &mut impl FnMut(&'a [Node])) {
    look(nodes);
    for node in nodes {
        if let Node::Round(inner) | Node::Square(inner) = node {
            visit(inner, look);
        }
    }
}

pub(super) fn has(nodes: &[Node], token: &str) -> bool {
    nodes.iter().any(|node| node.is(token))
}

pub(super) fn split<'a>(nodes: &'a [Node], token: &str) -> impl Iterator<Item = &'a [Node]> {
    nodes.split(move |node| node.is(token))
}

fn evaluate(nodes: &[Node], row: Row) -> Option<Known> {
    let of = |nodes| evaluate(nodes, row);
    match nodes {
        _ if has(nodes, "CASE") => None,
        _ if has(nodes, "OR") => connective(split(nodes, "OR"), true, row),
        _ if has(nodes, "AND") => connective(split(nodes, "AND"), false, row),
        [not, operand @ ..] if not.is("NOT") => Some(negated(of(operand)?)),
        [operand @ .., is, null] if is.is("IS") && null.is("NULL") => Some(is_null(&of(operand)?)),
        [operand @ .., is, not, null] if is.is("IS") && not.is("NOT") && null.is("NULL") => {
            Some(negated(is_null(&of(operand)?)))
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

fn is_null(value: &Known) -> Known {
    if *value == Known::Anything { Known::NotNull } else { Known::Boolean(*value == Known::Null) }
}

fn in_utc(zone: &Known, time: &Known) -> Option<Known> {
    matches!((zone, time), (Known::Text(zone), Known::Now) if zone.eq_ignore_ascii_case("utc")).then_some(Known::Now)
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

fn apply(left: &Known, operator: &str, right: &Known) -> Option<Known> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = match (left, right) {
        // Joining arrays is the one built-in operator that can make something of a null.
        _ if operator == "||" => return Some(Known::Anything),
        (Known::Null, _) | (_, Known::Null) => return Some(Known::Null),
        _ if TOTAL_OPERATORS.contains(&operator) => return Some(Known::Anything),
        _ if !COMPARISONS.contains(&operator) => return None,
        (Known::Number(left), Known::Number(right)) => left.partial_cmp(right),
        (Known::Boolean(left), Known::Boolean(right)) => Some(left.cmp(right)),
        // The order of texts depends on their collation.
        (Known::Text(left), Known::Text(right)) if matches!(operator, "=" | "<>") => Some(left.cmp(right)),
        _ => None,
    };
    Some(order.map_or(Known::derived_from([left, right]), |order| {
        Known::Boolean(matches!(
            (operator, order),
            ("=" | "<=" | ">=", Equal) | ("<" | "<=" | "<>", Less) | (">" | ">=" | "<>", Greater)
        ))
    }))
}

fn cast(operand: &[Node], target: &[Node], row: Row) -> Option<Known> {
    let target = TypeName::of_nodes(target)?;
    match operand {
        // PostgreSQL checked a constant when the expression was stored.
        [Node::Text(text)] if target.is_number() => Some(number(text)),
        [Node::Text(text)] if target.compares_as_written(text) => Some(Known::Text(text.clone())),
        [Node::Text(_)] => Some(Known::NotNull),
        [keyword, Node::Square(elements)] if keyword.is("ARRAY") && elements.is_empty() => Some(Known::NotNull),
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
        [column] => row(column.name()?),
        [_table, dot, column] if dot.is(".") => row(column.name()?),
        _ => None,
    }
}

fn arguments(list: &[Node], row: Row) -> Option<Vec<Known>> {
    split(list, ",").filter(|argument| !argument.is_empty()).map(|argument| evaluate(argument, row)).collect()
}

fn call(function: &str, arguments: &[Known]) -> Option<Known> {
    let is_total = LENGTHS.contains(&function) || TOTAL.contains(&function);
    match arguments {
        _ if GENERATORS.contains(&function) => Some(Known::Fresh),
        [] if CLOCKS.contains(&function) => Some(Known::Now),
        [] if function == "random" => Some(Known::NotNull),
        [zone, time] if function == "timezone" => in_utc(zone, time),
        _ if function == "COALESCE" => Some(match arguments.iter().find(|argument| **argument != Known::Null) {
            Some(Known::Anything) if arguments.iter().any(Known::is_not_null) => Known::NotNull,
            first => first.cloned().unwrap_or(Known::Null),
        }),
        _ if arguments.contains(&Known::Null) => (is_total || STRICT.contains(&function)).then_some(Known::Null),
        // The length of a char(n) leaves out the spaces at its end.
        [Known::Text(text)] if LENGTHS.contains(&function) && text.is_ascii() && !text.ends_with(' ') => {
            Some(number(&text.len().to_string()))
        }
        // The bound of a range is null if there is none.
        [Known::NotNull] if matches!(function, "lower" | "upper") => Some(Known::Anything),
        _ => is_total.then(|| Known::derived_from(arguments)),
    }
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
            ("'{}'::jsonb", NotNull),
        ] {
            assert_eq!(value(sql), Some(expected), "{sql}");
        }
    }

    #[test]
    fn nothing_is_known_of_what_may_raise_an_error_or_make_something_of_a_null() {
        for sql in [
            "(GREATEST (n, 0) > 0)",
            "(num_nonnulls(n) = 1)",
            "(s.length(n) > 0)",
            "(n OPERATOR (s.=) 1)",
            "(1 / old)",
            "(old)::integer",
            "(n)::s.required",
            "(n IS TRUE)",
            "(n IS DISTINCT FROM 1)",
            "CASE WHEN (n IS NULL) THEN false ELSE true END",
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
