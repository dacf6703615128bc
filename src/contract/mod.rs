//! The contract, which says what a build expects of its database, and the overrides file. It does no I/O.

mod bundled;
mod changes;
mod classifier;
mod dependencies;
mod difference;
mod grants;
mod history;
mod label;
mod model;
mod overrides;
mod parse;
mod profile;
pub mod sql;
#[cfg(test)]
mod tests;
mod tolerances;
mod wrap;
mod write;

pub use bundled::{BUNDLED, bundled};
pub use changes::{Change, Changed, Verb, changes};
pub use classifier::{Classifier, Need, must_be_filled, needs_of, of_extra_privilege, of_lost_rule, of_new_trigger};
pub use dependencies::{OwnerRights, Owners, Partitions, is_older_version};
pub use difference::{Difference, differences, differing, finished, is_same};
pub use grants::{auditor_sql, bootstrap_sql, grant_sql, grants_sql, revoke_sql};
pub use history::{Capability, History, Migration};
pub use label::Label;
pub use model::{Contract, Exactness, FORMAT, Majors, NEWEST_IN_FORMAT_1, RoleBindings, SUPPORTED_MAJORS, scope_of};
pub use overrides::{Acceptance, FindingName, Overrides, Waiver};
pub use parse::{MAX_CONTRACT_BYTES, ParseError, scope_in};
pub use profile::{Exception, Privileges, Profile};
pub use tolerances::{Alternative, Alternatives, ItemLabel, Served};
