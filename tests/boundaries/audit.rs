//! Compares what the source uses with what the policy allows.

use std::{
    collections::{BTreeSet, VecDeque},
    path::Path,
};

use serde::Serialize;

use crate::{
    checkout::{Dependency, Package, files},
    policy::{Authority, Policy, is_within},
    uses::{Graph, graph, module_of},
};

#[derive(Debug, Serialize)]
pub struct Report {
    pub findings: BTreeSet<Finding>,
    pub compatible: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// Where the fault is, or the entry of the policy that is stale.
    pub subject: String,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Leak,
    ReverseEdge,
    Circle,
    UnreviewedEdge,
    UnreviewedFile,
    UnreviewedPackage,
    UnreviewedDependency,
    StaleAllowance,
}

struct Auditor<'a> {
    policy: &'a Policy,
    graph: &'a Graph,
    findings: BTreeSet<Finding>,
}

pub fn audit(root: &Path) -> anyhow::Result<Report> {
    let root = &root.canonicalize()?;
    let (policy, package, files) = (Policy::read(root)?, Package::read(root)?, files(root)?);
    let mut auditor = Auditor { policy: &policy, graph: &graph(root, &files)?, findings: BTreeSet::new() };

    let manifests = files.iter().filter(|file| Path::new(file).ends_with("Cargo.toml")).cloned().collect();
    auditor.compare(Kind::UnreviewedPackage, "packages", &manifests, &policy.packages);
    let reviewed =
        policy.dependencies.iter().flat_map(|(kind, names)| names.iter().map(move |name| format!("{kind} {name}")));
    let dependencies = package.dependencies.iter().map(Dependency::label).collect();
    auditor.compare(Kind::UnreviewedDependency, "dependencies", &dependencies, &reviewed.collect());
    for file in package.crate_roots(root).filter(|file| module_of(file).is_none_or(|module| module.len() > 1)) {
        auditor.report(Kind::UnreviewedFile, &file, "is the root of a crate, but not where one is looked for");
    }
    auditor.areas();
    auditor.circles();
    policy.authorities.iter().for_each(|(name, authority)| auditor.authority(name, authority));
    Ok(Report { compatible: auditor.findings.is_empty(), findings: auditor.findings })
}

impl Auditor<'_> {
    fn report(&mut self, kind: Kind, subject: &str, detail: impl Into<String>) {
        self.findings.insert(Finding { kind, subject: subject.to_owned(), detail: detail.into() });
    }

    fn compare(&mut self, kind: Kind, list: &str, found: &BTreeSet<String>, reviewed: &BTreeSet<String>) {
        found.difference(reviewed).for_each(|name| self.report(kind, name, format!("is not among the {list}")));
        reviewed
            .difference(found)
            .for_each(|name| self.report(Kind::StaleAllowance, name, format!("is among the {list}")));
    }

    fn areas(&mut self) {
        let (policy, mut imports) = (self.policy, BTreeSet::new());
        for (file, uses) in self.graph {
            let Some(from) = policy.area_of(file) else {
                self.report(Kind::UnreviewedFile, file, "is in no area");
                continue;
            };
            // Its `super` and `crate` would not mean what its place on disk says.
            for spliced in &uses.spliced {
                self.report(Kind::UnreviewedEdge, file, format!("compiles {spliced} as its own code; use `mod`"));
            }
            for used in &uses.files {
                let Some(to) = policy.area_of(used) else {
                    self.report(Kind::UnreviewedEdge, file, format!("uses {used}, which is in no area"));
                    continue;
                };
                imports.insert((from, to));
                if policy.below(to).contains(from) {
                    self.report(Kind::ReverseEdge, file, format!("uses {used}, but {to} is above {from}"));
                } else if from != to && !policy.below(from).contains(to) {
                    self.report(Kind::UnreviewedEdge, file, format!("uses {used}, but {from} is not above {to}"));
                }
            }
        }
        for (from, area) in &policy.areas {
            for to in area.above.iter().filter(|to| !imports.contains(&(from, to))) {
                self.report(Kind::StaleAllowance, from, format!("is above {to}, but imports nothing from it"));
            }
            self.require_present(&area.paths.0, &format!("the area {from}"));
        }
    }

    /// Each circle is reported once, at the file whose name comes first. One across areas has a reverse edge instead.
    fn circles(&mut self) {
        let policy = self.policy;
        for file in self.graph.keys() {
            let is_eligible = |other: &str| other > file.as_str() && policy.area_of(other) == policy.area_of(file);
            if let Some(chain) = circle(self.graph, file, is_eligible) {
                self.report(Kind::Circle, file, format!("is in a circle of imports: {}", chain.join(" -> ")));
            }
        }
    }

    fn authority(&mut self, name: &str, authority: &Authority) {
        let mut unused: BTreeSet<&String> = authority.allowed.keys().collect();
        for (file, uses) in self.graph {
            let used = uses.all().find(|used| authority.is.cover(used));
            let is_allowed = used.is_some() && unused.remove(file);
            if let Some(chain) = leak(self.graph, authority, file) {
                self.report(Kind::Leak, file, format!("reaches the authority {name}: {}", chain.join(" -> ")));
            } else if let Some(used) = used.filter(|_| !is_allowed) {
                self.report(
                    Kind::UnreviewedEdge,
                    file,
                    format!("uses {used}, and is not allowed the authority {name}"),
                );
            }
        }
        for file in unused {
            self.report(Kind::StaleAllowance, file, format!("is not a file that uses the authority {name}"));
        }
        for places in [&authority.is, &authority.only_within, &authority.wrapped_by, &authority.never_from] {
            self.require_present(&places.0, &format!("the authority {name}"));
        }
    }

    /// Otherwise, renaming a file would switch off its rule.
    fn require_present(&mut self, places: &[String], owner: &str) {
        let known = Vec::from_iter(self.graph.iter().flat_map(|(file, uses)| uses.all().chain([file])));
        for place in places.iter().filter(|place| !known.iter().any(|name| is_within(name, place))) {
            self.report(Kind::StaleAllowance, place, format!("is listed for {owner}, but matches nothing"));
        }
    }
}

/// The shortest chain of imports from `start` back to itself, through eligible files.
fn circle<'a>(graph: &'a Graph, start: &'a str, is_eligible: impl Fn(&str) -> bool) -> Option<Vec<&'a str>> {
    let (mut seen, mut chains) = (BTreeSet::new(), VecDeque::from([vec![start]]));
    while let Some(chain) = chains.pop_front() {
        for used in graph.get(*chain.last()?).into_iter().flat_map(|uses| &uses.definers) {
            let longer = [&chain[..], &[used]].concat();
            if used == start {
                return Some(longer);
            }
            if is_eligible(used) && seen.insert(used) {
                chains.push_back(longer);
            }
        }
    }
    None
}

/// The shortest chain of uses from `start` to an authority that it must not reach.
fn leak<'a>(graph: &'a Graph, authority: &Authority, start: &'a str) -> Option<Vec<&'a str>> {
    let is_barred = authority.never_from.cover(start);
    if authority.only_within.cover(start) && !is_barred {
        return None;
    }
    // A chain through another outsider is that file's leak, and is reported once, there.
    let passes_on = |file: &str| is_barred || (authority.only_within.cover(file) && !authority.wrapped_by.cover(file));
    let (mut seen, mut chains) = (BTreeSet::new(), VecDeque::from([vec![start]]));
    while let Some(chain) = chains.pop_front() {
        for used in graph.get(*chain.last()?).into_iter().flat_map(|uses| uses.all()) {
            let longer = || [&chain[..], &[used]].concat();
            if authority.is.cover(used) {
                return Some(longer());
            }
            if passes_on(used) && seen.insert(used) {
                chains.push_back(longer());
            }
        }
    }
    None
}
