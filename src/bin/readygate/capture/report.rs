//! What a capture tells its user: what it recorded, or why it would not.

use std::{collections::BTreeSet, io, path::Path};

use readygate::{
    capture::{CaptureError, likely_history},
    contract::{Contract, Profile},
    model::{
        Item,
        verdict::{Check, FindingKind},
    },
};

use crate::render::{self, Plain};

/// `which` says which database it is about, unless that is the first.
pub(super) fn refusal(which: &str, error: &CaptureError, schemas: &BTreeSet<String>) -> io::Result<()> {
    eprintln!("readygate: {which}{}", Plain(&error.to_string()));
    let schemas = shell_word(&Vec::from_iter(schemas.iter().map(String::as_str)).join(","));
    let bootstrap = format!("readygate grants --bootstrap --schema {schemas} --role runtime=NEW_ROLE");
    match error {
        CaptureError::Owner { profile, .. } => {
            eprintln!("If the application logs in as the owner, as most do, add: --allow {profile}=ownership");
            eprintln!("To give it a plain role instead: {bootstrap}");
        }
        CaptureError::Superuser(_) => {
            eprintln!("Leave --role out, to judge no role.");
            eprintln!("To give the application a plain role instead: {bootstrap}");
        }
        CaptureError::Unfit(checks) => {
            checks.iter().try_for_each(|report| render::check(&mut anstream::stderr(), report))?;
            // A privilege may come through PUBLIC, which a new role would have too.
            let of_role = checks.iter().filter(|report| report.gate == Check::Role);
            if of_role.flat_map(|report| &report.findings).any(|finding| finding.kind != FindingKind::PrivilegeExtra) {
                eprintln!("\nTo make a proper role: {bootstrap}");
                eprintln!("If the application truly needs it: --allow PROFILE=ownership or --allow PROFILE=bypassrls");
            }
        }
        CaptureError::Unclear(_) => {}
    }
    Ok(())
}

/// The file that was written, and the command to run next.
pub(super) fn next_step(file: &Path) {
    if file != Path::new("-") {
        let file = shell_word(&file.to_string_lossy());
        eprintln!("Review {file} and commit it. To see whether a database is ready for it:");
        eprintln!("  readygate explain --contract {file} --database-url URL");
    }
}

/// Text as one word of a command that will be pasted into a shell.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "._+-/,".contains(letter));
    if is_plain { text.to_owned() } else { format!("'{}'", Plain(&text.replace('\'', r"'\''"))) }
}

fn role_of(profile: &Profile) -> String {
    let switches: Vec<&str> = profile.switches_to.iter().map(|switch| switch.role.as_str()).collect();
    if switches.is_empty() { profile.role.clone() } else { format!("{} (as {})", profile.role, switches.join(" or ")) }
}

pub(super) fn summary(contract: &Contract, was_history_sought: bool) {
    let or_none = |found: Option<String>| found.unwrap_or_else(|| "none".to_owned());
    let history = contract
        .history
        .as_ref()
        .map(|history| format!("{} in {}, {} applied", history.tool, history.table, history.required().count()));
    let capability = contract
        .capability
        .as_ref()
        .map(|capability| format!("version {} in {}", capability.version, capability.table));
    let profiles: Vec<String> =
        contract.profiles.iter().map(|(name, profile)| format!("{name} from {}", role_of(profile))).collect();
    let exact: Vec<String> = contract.exact.iter().flatten().map(ToString::to_string).collect();
    let elsewhere = Item::all(&contract.dependencies).count();
    eprintln!("captured {}", contract.id());
    render::note(&format!("schemas     {}", Vec::from_iter(contract.schemas.iter().map(String::as_str)).join(", ")));
    eprintln!("  objects     {}, which use {elsewhere} in other schemas", Item::all(&contract.objects).count());
    eprintln!("  history     {}", or_none(history));
    if was_history_sought
        && contract.history.is_none()
        && let Some(likely) = likely_history(contract)
    {
        render::note(&format!("            a table looks like one; if it is, pass --history {}", shell_word(&likely)));
    }
    eprintln!("  capability  {}", or_none(capability));
    eprintln!(
        "  profiles    {}",
        if profiles.is_empty() { "none: no role is judged".to_owned() } else { profiles.join(", ") }
    );
    eprintln!(
        "  exact       {}",
        if exact.is_empty() { "none: only a breaking change closes".to_owned() } else { exact.join(", ") }
    );
    eprintln!("  digest      {}", contract.digest());
}
