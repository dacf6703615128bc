//! The contract, which says what a build expects of its database, and the overrides file. It does no I/O.

mod bundled;
mod changes;
mod difference;
mod grants;
mod history;
mod label;
mod model;
mod overrides;
mod parse;
mod profile;
mod risk;
pub mod sql;
#[cfg(test)]
mod tests;
mod tolerances;
mod write;

pub use bundled::{BUNDLED, bundled};
pub use changes::{Change, Changed, Verb, changes};
pub use difference::{Difference, differences, finished, is_same};
pub use grants::{bootstrap_sql, grant_sql, grants_sql, revoke_sql};
pub use history::{Capability, History, Migration};
pub use label::Label;
pub use model::{Contract, FORMAT, Majors, RoleBindings, SUPPORTED_MAJORS, scope_of};
pub use overrides::{Acceptance, FindingName, Overrides, Waiver};
pub use parse::{MAX_CONTRACT_BYTES, ParseError};
pub use profile::{Exception, Privileges, Profile};
pub use risk::{Risk, must_be_filled};
pub use tolerances::{Alternative, Alternatives, ItemLabel, Served};
