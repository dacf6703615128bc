//! What the checkout holds: its files, and what Cargo makes of its manifest.

use std::{path::Path, process::Command};

use anyhow::{Context, ensure};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

#[derive(Deserialize)]
pub struct Package {
    name: String,
    pub dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Dependency {
    name: String,
    rename: Option<String>,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: String,
}

impl Package {
    pub fn read(root: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Metadata {
            packages: Vec<Package>,
        }
        let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
        let output = Command::new(env!("CARGO")).args(arguments).current_dir(root).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let Metadata { packages } = serde_json::from_slice(&output.stdout)?;
        packages.into_iter().find(|package| package.name == env!("CARGO_PKG_NAME")).context("the package is missing")
    }

    /// The root file of each crate that is shipped.
    pub fn crate_roots(&self, root: &Path) -> impl Iterator<Item = String> {
        let is_tool = |kind: &String| ["test", "bench", "example", "custom-build"].contains(&kind.as_str());
        let shipped = self.targets.iter().filter(move |target| !target.kind.iter().any(is_tool));
        shipped.map(move |target| relative(root, Path::new(&target.src_path)))
    }
}

impl Dependency {
    /// Such as `dev ureq`. A new name could hide an authority, so it makes a new dependency.
    pub fn label(&self) -> String {
        let rename = self.rename.as_ref().map(|rename| format!(" as {rename}")).unwrap_or_default();
        format!("{} {}{rename}", self.kind.as_deref().unwrap_or("normal"), self.name)
    }
}

/// Every file, apart from what tools put there.
pub fn files(root: &Path) -> anyhow::Result<Vec<String>> {
    let is_ours = |entry: &DirEntry| {
        let (path, name) = (relative(root, entry.path()), entry.file_name().to_string_lossy());
        path.is_empty()
            || path.starts_with("src/")
            || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let entries = WalkDir::new(root).into_iter().filter_entry(is_ours).collect::<Result<Vec<_>, _>>()?;
    Ok(entries.iter().filter(|entry| entry.path().is_file()).map(|entry| relative(root, entry.path())).collect())
}

fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}
