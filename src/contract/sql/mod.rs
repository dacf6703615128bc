//! SQL as text: names, quoting, and one spelling for definitions that mean the same.

mod name;
mod normalise;
mod syntax;

pub use name::{TableName, canonical_name, identifier, literal, mentions, split_last};
pub use normalise::{normalise, normalise_index, normalise_path, normalise_statistics};
