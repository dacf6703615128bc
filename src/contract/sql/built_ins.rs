//! What PostgreSQL's own functions and operators give, for those that rules and defaults commonly use.

use super::known::Known;

const CLOCKS: [&str; 4] = ["now", "transaction_timestamp", "statement_timestamp", "clock_timestamp"];
/// These give another value at each call. Extensions have the last two, in whatever schema.
pub(super) const GENERATORS: [&str; 5] = ["nextval", "uuidv4", "uuidv7", "gen_random_uuid", "uuid_generate_v4"];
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
/// These give one value for each row too, but nothing else is known of it.
const OTHER_SCALARS: [&str; 10] = [
    "concat",
    "concat_ws",
    "date_part",
    "format",
    "jsonb_build_object",
    "left",
    "replace",
    "right",
    "split_part",
    "to_char",
];
const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];
/// The operators, besides comparisons, that take any values of their types.
const TOTAL_OPERATORS: [&str; 6] = ["->", "->>", "@>", "<@", "&&", "?"];

/// Whether the function is one of these, and so gives one value for each row.
pub(super) fn is_scalar(function: &str) -> bool {
    [&CLOCKS[..], &LENGTHS, &TOTAL, &STRICT, &OTHER_SCALARS].iter().any(|names| names.contains(&function))
}

pub(super) fn in_utc(zone: &Known, time: &Known) -> Option<Known> {
    matches!((zone, time), (Known::Text(zone), Known::Now) if zone.eq_ignore_ascii_case("utc")).then_some(Known::Now)
}

/// The result of an operator, or `None` if it may raise an error.
pub(super) fn apply(left: &Known, operator: &str, right: &Known) -> Option<Known> {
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

/// The same for a function.
pub(super) fn call(function: &str, arguments: &[Known]) -> Option<Known> {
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
        _ if function == "num_nonnulls" && arguments.contains(&Known::Anything) => Some(Known::NotNull),
        _ if function == "num_nonnulls" => Some(count(arguments.iter().filter(|it| it.is_not_null()).count())),
        [Known::Fresh] if function == "md5" => Some(Known::Fresh),
        [Known::Fresh, Known::Text(form)] if function == "encode" && matches!(&**form, "hex" | "base64") => {
            Some(Known::Fresh)
        }
        [Known::Json(value)] if function == "jsonb_typeof" => Some(Known::Text(json_type(value).to_owned())),
        [Known::Json(value)] if function == "jsonb_array_length" => Some(count(value.as_array()?.len())),
        [Known::EmptyArray] if function == "cardinality" => Some(count(0)),
        [Known::EmptyArray, _] if function == "array_length" => Some(Known::Null),
        _ if arguments.contains(&Known::Null) => (is_total || STRICT.contains(&function)).then_some(Known::Null),
        // The length of a char(n) leaves out the spaces at its end.
        [Known::Text(text)] if LENGTHS.contains(&function) && text.is_ascii() && !text.ends_with(' ') => {
            Some(count(text.len()))
        }
        // The bound of a range is null if there is none.
        [Known::NotNull] if matches!(function, "lower" | "upper") => Some(Known::Anything),
        _ => is_total.then(|| Known::derived_from(arguments)),
    }
}

fn count(count: usize) -> Known {
    u32::try_from(count).map_or(Known::NotNull, |count| Known::Number(count.into()))
}

fn json_type(value: &serde_json::Value) -> &'static str {
    use serde_json::Value::{Array, Bool, Null, Number, Object, String};
    match value {
        Null => "null",
        Bool(_) => "boolean",
        Number(_) => "number",
        String(_) => "string",
        Array(_) => "array",
        Object(_) => "object",
    }
}
