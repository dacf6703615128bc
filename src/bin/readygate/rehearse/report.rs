//! A rehearsal's report, for people.

use std::{
    collections::BTreeSet,
    io::{Result, Write},
};

use readygate::{
    model::verdict::Verdict,
    rehearsal::{BuildReport, CommitReport, Failure, Rehearsal, Report},
};

use crate::render::{self, BAD, GOOD, Plain, QUIET, UNSURE};

/// How many of a commit's statements, and of a closing's findings, are shown. `--json` has more.
const MOST_SHOWN: usize = 3;

pub(super) fn warning(text: &str) {
    eprintln!("readygate: warning: {}", Plain(text));
}

/// What is about to happen, before the command's own output.
pub(super) fn introduction(rehearsal: &Rehearsal) {
    eprintln!("readygate: the copy is made; running the command on it");
    let environment = &rehearsal.environment;
    let gone = environment.removed.iter().map(|name| name.to_string_lossy());
    let gone: BTreeSet<_> =
        gone.filter(|name| !environment.set.contains_key(&**name) && !name.starts_with("READYGATE_")).collect();
    if !gone.is_empty() {
        eprintln!("readygate: taken out of its environment: {}", Plain(&Vec::from_iter(gone).join(", ")));
    }
}

pub(super) fn write(out: &mut impl Write, report: &Report) -> Result<()> {
    let width = report.builds.iter().map(|build| label(build).len()).max().unwrap_or_default();
    writeln!(out, "at the start")?;
    for build in &report.builds {
        writeln!(out, "  {:width$}   {}", label(build), standing(&build.at_the_start))?;
    }
    for commit in report.commits.iter().filter(|commit| !commit.changes.is_empty() || commit.unaudited > 0) {
        heading(out, commit)?;
        for (build, verdict) in report.builds.iter().flat_map(|build| commit.changes.iter().map(move |it| (build, it)))
        {
            if build.contract == verdict.contract {
                change(out, &format!("{:width$}", label(build)), build, verdict)?;
            }
        }
    }
    let commits = report.commits.len();
    writeln!(out, "at the end, after {commits} commit{}", if commits == 1 { "" } else { "s" })?;
    for build in &report.builds {
        writeln!(out, "  {:width$}   {}", label(build), standing(&build.at_the_end))?;
        if build.needs_memory && build.counts {
            writeln!(
                out,
                "    {UNSURE}but not for a readygate that starts later{UNSURE:#}: capture it with --revisions"
            )?;
        }
    }
    conclusion(out, report)
}

fn label(build: &BuildReport) -> String {
    build.audience.map_or(build.contract.clone(), |it| format!("{}   {}", build.contract, render::replicas(it)))
}

fn standing(verdict: &Verdict) -> String {
    if verdict.is_ready() { format!("{GOOD}ready{GOOD:#}") } else { format!("not ready: {}", verdict.code_text()) }
}

fn heading(out: &mut impl Write, CommitReport { number, statements, unaudited, .. }: &CommitReport) -> Result<()> {
    let mut margin = format!("commit {number}");
    let mut line = |text: &str| writeln!(out, "{:<11} {QUIET}{}{QUIET:#}", std::mem::take(&mut margin), Plain(text));
    statements.iter().take(MOST_SHOWN).try_for_each(|statement| line(statement))?;
    match statements.len() {
        0 => line("its statements were not seen")?,
        all if all > MOST_SHOWN => line(&format!("and {} more", all - MOST_SHOWN))?,
        _ => {}
    }
    if *unaudited > 0 {
        writeln!(out, "  {BAD}{unaudited} unaudited{BAD:#}")?;
    }
    Ok(())
}

fn change(out: &mut impl Write, label: &str, build: &BuildReport, verdict: &Verdict) -> Result<()> {
    if verdict.is_ready() {
        return writeln!(out, "  {label}   would {GOOD}open{GOOD:#}");
    }
    let style = if build.counts { BAD } else { QUIET };
    writeln!(out, "  {label}   would {style}close{style:#}: {}", verdict.code_text())?;
    for finding in verdict.findings.iter().take(MOST_SHOWN) {
        writeln!(out, "    {}: {}", finding.kind.as_ref().replace('_', " "), Plain(&finding.object))?;
    }
    match (verdict.findings.len() + verdict.findings_omitted as usize).saturating_sub(MOST_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "    and {more} more"),
    }
}

fn conclusion(out: &mut impl Write, report: &Report) -> Result<()> {
    writeln!(out)?;
    if report.passed {
        let which = if report.builds.iter().all(|build| build.counts) { "no build" } else { "no build that is in use" };
        return writeln!(out, "{GOOD}Passed{GOOD:#}: {which} would close.");
    }
    for failure in &report.failures {
        writeln!(out, "{BAD}Failed{BAD:#}: {failure}.")?;
        let Failure::NextNotReady { contract } = failure else { continue };
        for build in report.builds.iter().filter(|build| build.contract == *contract) {
            render::verdict(out, &build.at_the_end)?;
        }
        writeln!(
            out,
            "If an upgraded database rightly differs from a new one, capture {contract} again with --also and the copy's URL."
        )?;
    }
    Ok(())
}
