//! The audit: a pure function from a snapshot and a question to a verdict.
//!
//! Each file of `checks/` says what failed and what is undecided, and `policy.rs` alone turns that into an outcome.
//! The four costly checks look only at a primary's contents, and `contents.rs` runs them. `report.rs` adds the cheap
//! checks of the hosts, and makes the verdict.

mod access;
mod behind;
mod checks;
mod contents;
mod effective;
mod fold;
mod installation;
mod migrations;
mod owners;
mod partitions;
mod policy;
mod privileges;
mod question;
mod reach;
mod read_only;
mod remedies;
mod report;
mod result;
mod session;
mod settings;
mod spelling;
mod standby_names;
mod synchronous;
#[cfg(test)]
pub(crate) mod testing;
mod tolerance;

pub use checks::{
    connection::unread,
    history::{Progress, audit_history},
};
pub use contents::{ContentsAudit, ContentsAuditor};
pub use policy::{Conclusion, can_be_waived};
pub use question::{Question, Terms};
pub use read_only::ways_to_write;
pub use report::{Audit, audit};

// A capture must see a database exactly as the audit will.
pub(crate) use self::{
    access::{Access, Lookup, SecurableIndex},
    checks::schema::{objects_by_profile, objects_elsewhere},
    effective::Effective,
    fold::{fold, natural},
    owners::Owner,
    partitions::partitioned,
    policy::{Ignored, routes},
    privileges::is_creation,
    reach::Reach,
    session::RoleSession,
    settings::SessionSettings,
};
