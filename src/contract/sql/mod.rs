//! The SQL text in a contract: names, the shape of definitions, and one spelling for definitions that mean the same.
//! This is the only code that looks inside that text.

mod built_ins;
mod definition;
mod expression;
mod known;
mod name;
mod normalise;
mod syntax;
mod types;
mod view;

pub use definition::{
    ForeignKey, Index, Rule, is_after_trigger, is_primary_key, is_same_but_for_casts, once_validated,
};
pub use expression::{Call, Expression, Row};
pub use known::Known;
pub use name::{
    argument_types, canonical_name, path_schemas, schema_of, split_last, table_name, with_input_mode,
    without_arguments, without_schema,
};
pub use normalise::{is_same_sql, normalise, normalise_index, normalise_path, normalise_statistics, normalise_trigger};
pub use types::{MAX_INDEX_ENTRY, TypeName};
pub use view::appended_columns;
