//! What each file uses: its mentions, followed through renames, re-exports and globs.
//!
//! Where a name could mean several things, it means all of them. That can add an edge, but not hide one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Context;

use crate::mentions::{Module, Path, collect};

const LIBRARY: &str = env!("CARGO_PKG_NAME");

/// By the file that does the using.
pub type Graph = BTreeMap<String, Uses>;

#[derive(Default)]
pub struct Uses {
    /// Those that define, re-export or are what it names.
    pub files: BTreeSet<String>,
    /// Those of `files` that define an item that it names, and do not just pass the name on.
    pub definers: BTreeSet<String>,
    /// Paths that may lead into another crate.
    pub foreign: BTreeSet<String>,
    /// Those of `files` that it compiles as its own code.
    pub spliced: BTreeSet<String>,
}

impl Uses {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.files.iter().chain(&self.foreign)
    }
}

/// Reads every Rust file in `src`, whether or not a `mod` line names it yet.
pub fn graph(root: &std::path::Path, files: &[String]) -> anyhow::Result<Graph> {
    let mut modules = BTreeMap::new();
    for (file, scope) in files.iter().filter_map(|file| Some((file, module_of(file)?))) {
        anyhow::ensure!(!modules.contains_key(&scope), "{file} is not the only source of its module");
        collect(&mut modules, scope, file, &fs::read_to_string(root.join(file))?).with_context(|| file.clone())?;
    }
    let mut graph = Graph::new();
    for (scope, module) in &modules {
        let uses = graph.entry(module.file.clone()).or_default();
        let mut resolver = Resolver { modules: &modules, uses, following: Vec::new() };
        for path in &module.paths {
            resolver.resolve(scope, path).into_iter().for_each(|place| resolver.record(place));
        }
        for include in &module.includes {
            let included = beside(&module.file, &include.name);
            uses.spliced.extend(include.is_code.then(|| included.clone()));
            uses.files.insert(included);
        }
        uses.files.remove(&module.file);
        uses.definers.remove(&module.file);
    }
    Ok(graph)
}

/// The module that a file is, by Cargo's conventions.
pub fn module_of(file: &str) -> Option<Path> {
    let parts: Vec<&str> = file.strip_prefix("src/")?.strip_suffix(".rs")?.split('/').collect();
    let (name, within) = match &parts[..] {
        ["bin", program, within @ ..] => (format!("bin/{program}"), within),
        ["main"] => ("main".to_owned(), &[][..]),
        within => (LIBRARY.to_owned(), within),
    };
    let within = match within {
        ["lib" | "main"] => &[],
        [folders @ .., "mod"] => folders,
        _ => within,
    };
    Some([name].into_iter().chain(within.iter().map(|part| (*part).to_owned())).collect())
}

/// Where an included name leads from `file`. One that cannot be told is in no area, and so is reported.
fn beside(file: &str, name: &str) -> String {
    let whole = match name.strip_prefix("$CARGO_MANIFEST_DIR") {
        Some(from_root) => from_root.to_owned(),
        None if name.is_empty() => return "a file with a computed name".to_owned(),
        None if name.starts_with(['$', '/']) => return name.to_owned(),
        None => format!("{file}/../{name}"),
    };
    let mut parts = Vec::new();
    for part in whole.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

enum Place {
    Module(Path),
    Foreign(String),
}

struct Resolver<'a> {
    modules: &'a BTreeMap<Path, Module>,
    uses: &'a mut Uses,
    /// The names being looked up, so that `use a::a` and globs of each other come to an end.
    following: Vec<Path>,
}

impl Resolver<'_> {
    /// Where a path ends. An item of ours is recorded on the way, and is no place to go on from.
    fn resolve(&mut self, scope: &[String], path: &[String]) -> Vec<Place> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let mut places = match first.as_str() {
            "crate" => return self.descend(vec![Place::Module(scope[..1].to_vec())], rest),
            "self" | "super" => return self.descend(vec![Place::Module(scope.to_vec())], path),
            LIBRARY => vec![Place::Module(vec![first.clone()])],
            _ => vec![Place::Foreign(first.clone())],
        };
        places.extend(self.member(scope, first));
        self.descend(places, rest)
    }

    fn descend(&mut self, places: Vec<Place>, names: &[String]) -> Vec<Place> {
        let Some((name, rest)) = names.split_first() else { return places };
        let step = |place| match place {
            Place::Foreign(path) => vec![Place::Foreign(format!("{path}::{name}"))],
            Place::Module(module) => self.member(&module, name),
        };
        let next = places.into_iter().flat_map(step).collect();
        self.descend(next, rest)
    }

    fn member(&mut self, scope: &[String], name: &str) -> Vec<Place> {
        let whole = [scope, &[name.to_owned()]].concat();
        match name {
            "self" => return vec![Place::Module(scope.to_vec())],
            "super" => return vec![Place::Module(scope[..scope.len().saturating_sub(1)].to_vec())],
            _ => {}
        }
        let mut places = Vec::from_iter(self.modules.contains_key(&whole).then(|| Place::Module(whole.clone())));
        let Some(module) = self.modules.get(scope).filter(|_| !self.following.contains(&whole)) else { return places };
        let targets: Vec<Path> = match module.aliases.get(name) {
            Some(aliased) => aliased.iter().cloned().collect(),
            // A submodule shadows a glob, and is reached without using its parent's file.
            None if !places.is_empty() => return places,
            None => module.globs.iter().map(|glob| [glob, &whole[scope.len()..]].concat()).collect(),
        };
        self.uses.files.insert(module.file.clone());
        if !module.aliases.contains_key(name) || module.types.contains(name) {
            self.uses.definers.insert(module.file.clone());
        }
        self.following.push(whole);
        places.extend(targets.iter().flat_map(|target| self.resolve(scope, target)));
        self.following.pop();
        places
    }

    fn record(&mut self, place: Place) {
        match place {
            Place::Module(scope) => self.uses.files.extend(self.modules.get(&scope).map(|module| module.file.clone())),
            Place::Foreign(path) => self.uses.foreign.extend([path]),
        }
    }
}
