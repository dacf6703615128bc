//! The SQL text in a contract: names, the shape of definitions, and one spelling for definitions that mean the same.

mod definition;
mod name;
mod normalise;
mod syntax;

pub use definition::{ConstraintForm, KeyColumns, may_refuse_null, mentions, once_validated, sequence_of};
pub use name::{canonical_name, split_last, table_name, with_input_mode, without_arguments};
pub use normalise::{is_same_sql, normalise, normalise_index, normalise_path, normalise_statistics};
