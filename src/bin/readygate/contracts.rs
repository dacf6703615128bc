//! Finds and reads the contracts that `--contract` names.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use readygate::contract::{BUNDLED, Contract, ParseError, bundled};

use crate::text_file::read;

/// A bundled contract or a file.
pub fn load(name: &str) -> anyhow::Result<Contract> {
    load_with(name, str::parse)
}

/// The same, for a caller that wants to see the text.
pub fn load_with(name: &str, parse: impl FnOnce(&str) -> Result<Contract, ParseError>) -> anyhow::Result<Contract> {
    match bundled(name) {
        Some(text) => Ok(parse(text)?),
        None if Path::new(name).exists() => read(Path::new(name), parse),
        None => {
            bail!("{name}: no such file, and the bundled contracts are {}", BUNDLED.map(|(id, _)| id).join(" and "))
        }
    }
}

/// Bundled contracts, files, and the `.toml` files of folders.
pub fn load_all(names: &[String]) -> anyhow::Result<Vec<Contract>> {
    let mut contracts = BTreeMap::<String, Contract>::new();
    for name in names {
        let found = if Path::new(name).is_dir() {
            let files = files_in(Path::new(name)).with_context(|| name.clone())?;
            ensure!(!files.is_empty(), "{name}: the folder has no .toml file");
            files.iter().map(|file| read(file, str::parse)).collect::<Result<_, _>>()?
        } else {
            vec![load(name)?]
        };
        for contract in found {
            let id = contract.id();
            ensure!(
                contracts.get(&id).is_none_or(|earlier| *earlier == contract),
                "{name}: two different contracts are both called {id}"
            );
            contracts.insert(id, contract);
        }
    }
    Ok(contracts.into_values().collect())
}

/// The files that [`load_all`] would read now.
pub fn files_of(names: &[String]) -> Vec<PathBuf> {
    names.iter().flat_map(|name| files_in(Path::new(name)).unwrap_or_else(|_| vec![name.into()])).collect()
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
    // Editors and Kubernetes leave hidden files beside the real ones.
    let hidden = |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) && !hidden(file)
    });
    files.sort();
    Ok(files)
}
