//! `readygate capture`.

mod defaults;
mod file;
mod report;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use readygate::{
    capture::{
        CaptureError, CaptureRequest, HistoryChoice, add_alternatives, can_match, capture, capture_scope, inherit,
        search_scope,
    },
    contract::{Change, Contract, Exactness, Exception, Label, Served, changes, sql::table_name},
    model::{TableName, verdict::Class},
    monitor::OneShot,
    postgres::{Address, Primary, addresses},
};
use strum::VariantArray;

use self::file::{Output, replaced};
use crate::{
    arguments::{DatabaseFlags, RoleFlags},
    contracts, render,
};

#[derive(Args)]
pub struct Capture {
    #[command(flatten)]
    database: DatabaseFlags,
    /// The application's name, and that of its capability row if it has one. The default is the file's, else that row's, else
    /// the database's
    #[arg(long, env = "READYGATE_NAME")]
    name: Option<Label>,
    /// The version of the build that expects this schema. The default is the file's, else the next number in the folder
    #[arg(long, env = "READYGATE_VERSION")]
    version: Option<Label>,
    /// A schema that the contract owns outright; may be repeated. The default is the file's, else all that have tables
    #[arg(long = "schema", env = "READYGATE_SCHEMA", value_name = "SCHEMA", value_delimiter = ',')]
    schemas: Vec<String>,
    #[command(flatten)]
    roles: RoleFlags,
    /// The migration history: auto, none, a tool's name, or TABLE:COLUMN for a home-made table
    #[arg(long, env = "READYGATE_HISTORY", default_value = "auto")]
    history: HistoryChoice,
    /// The history's table, where it cannot be found or there are several
    #[arg(long, env = "READYGATE_HISTORY_TABLE", value_name = "SCHEMA.TABLE", value_parser = table_name)]
    history_table: Option<TableName>,
    /// With Alembic, every revision that this build has, so that any other is known to be a later one
    #[arg(long, env = "READYGATE_REVISIONS", value_name = "REVISION", value_delimiter = ',')]
    revisions: Vec<String>,
    /// The checks that close on any difference, and not only on a breaking one: all, none, or some of history,schema,role.
    /// The default is that of the file or of --serves, else all for QingLong's ledger, else none
    #[arg(long, env = "READYGATE_EXACT", value_name = "CHECKS", value_parser = exact_checks)]
    exact: Option<BTreeSet<Exactness>>,
    /// Things not to judge, such as "table app.tmp_*"; may be repeated
    #[arg(long, env = "READYGATE_IGNORE", value_name = "PATTERN")]
    ignore: Vec<String>,
    /// Let a profile have ownership or bypassrls; may be repeated
    #[arg(long = "allow", env = "READYGATE_ALLOW", value_name = "PROFILE=POWER", value_delimiter = ',', value_parser = exception)]
    exceptions: Vec<(Label, Exception)>,
    /// An older database at the same version, whose differences become alternatives; may be repeated
    #[arg(long, env = "READYGATE_ALSO", hide_env_values = true, value_name = "URL")]
    also: Vec<String>,
    /// The contract of an older build that may run on this schema; may be repeated
    #[arg(long, env = "READYGATE_SERVES", value_name = "OLD_CONTRACT", value_delimiter = ',')]
    serves: Vec<String>,
    /// A breaking change that the older builds can bear, named as `diff` names it; may be repeated
    #[arg(long, env = "READYGATE_ACCEPT", value_name = "ITEM")]
    accept: Vec<String>,
    /// The contract of an older build that cannot bear this release's migrations; may be repeated
    #[arg(long, env = "READYGATE_CLOSES", value_name = "OLD_CONTRACT", value_delimiter = ',')]
    closes: Vec<String>,
    /// The file to write, whose reviewed parts are kept; a folder, for NAME-VERSION.toml in it; or - for standard output.
    /// The default is the current folder
    #[arg(long, env = "READYGATE_OUTPUT", value_name = "PATH")]
    output: Option<PathBuf>,
}

fn exception(text: &str) -> anyhow::Result<(Label, Exception)> {
    let parsed =
        text.split_once('=').and_then(|(profile, power)| profile.parse().ok().zip(power.to_lowercase().parse().ok()));
    parsed.context("expected PROFILE=ownership or PROFILE=bypassrls")
}

fn exact_checks(text: &str) -> anyhow::Result<BTreeSet<Exactness>> {
    match text.to_lowercase().as_str() {
        "all" => Ok(Exactness::VARIANTS.iter().copied().collect()),
        "none" => Ok(BTreeSet::new()),
        list => {
            let checks: Option<_> = list.split(',').map(|check| check.trim().parse().ok()).collect();
            checks.context("expected all, none, or some of history,schema,role")
        }
    }
}

impl Capture {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let load =
            |names: &[String]| names.iter().map(|name| contracts::load(name)).collect::<anyhow::Result<Vec<_>>>();
        let (served, closed) = (load(&self.serves)?, load(&self.closes)?);
        let (output, database) = (Output::of(self.output.as_deref()), self.database.addresses()?);
        let in_named_file = match &output {
            Output::File(file) => replaced(file)?,
            Output::Folder(_) => None,
        };
        let (name, schemas) =
            match self.name_and_schemas(in_named_file.as_ref().or(served.last()).or(closed.last()), &database).await {
                Ok(picked) => picked,
                Err(error) => return refuse("", &error, &BTreeSet::new()),
            };
        let version = match self.version.as_ref().or(in_named_file.as_ref().map(|contract| &contract.version)) {
            Some(version) => version.clone(),
            None => output.next_version(&name)?,
        };
        let replaced = if in_named_file.is_some() { in_named_file } else { replaced(&output.file(&name, &version))? };
        let earlier = replaced.as_ref().or(served.last()).filter(|earlier| earlier.name == name);
        if let Some(other) = replaced.as_ref().filter(|replaced| replaced.name != name) {
            eprintln!("readygate: the file holds {}, so nothing that was reviewed in it is kept", other.id());
        }
        let mut request = self.request(name, version, schemas)?;
        if let Some(earlier) = earlier {
            request.inherit(earlier);
        }
        let others = self.also.iter().map(|url| addresses(url, None)).collect::<Result<Vec<_>, _>>()?;

        let (mut contract, notes) = match read(&database, &others, &request, earlier).await {
            Ok(captured) => captured,
            Err((which, error)) => return refuse(&which, &error, &request.schemas),
        };
        add_closed(&mut contract, &closed, &served)?;
        let Some(serves) = self.prove_served(&served, &contract)? else { return Ok(ExitCode::FAILURE) };
        contract.serves = serves;
        // The proof still holds if nothing has changed.
        if let Some(replaced) = replaced.filter(|replaced| served.is_empty() && !replaced.serves.is_empty()) {
            if changes(&replaced, &contract).is_empty() && replaced.version == contract.version {
                contract.serves = replaced.serves;
            } else {
                eprintln!("readygate: it no longer serves any older build; pass --serves again if it should");
            }
        }
        let file = output.write(&contract)?;
        report::summary(&contract, matches!(self.history, HistoryChoice::Auto));
        notes.iter().for_each(|note| render::note(note));
        report::next_step(&file);
        Ok(ExitCode::SUCCESS)
    }

    /// Each comes from its flag, else from an earlier contract, else from the database.
    async fn name_and_schemas(
        &self,
        earlier: Option<&Contract>,
        database: &[Address],
    ) -> Result<(Label, BTreeSet<String>), CaptureError> {
        let schemas = match earlier {
            _ if !self.schemas.is_empty() => self.schemas.iter().cloned().collect(),
            Some(earlier) => earlier.schemas.clone(),
            None => defaults::schemas(database).await?,
        };
        let name = match self.name.as_ref().or(earlier.map(|earlier| &earlier.name)) {
            Some(name) => name.clone(),
            None => defaults::name(database, &schemas).await?,
        };
        Ok((name, schemas))
    }

    fn request(&self, name: Label, version: Label, schemas: BTreeSet<String>) -> anyhow::Result<CaptureRequest> {
        let roles = self.roles.by_profile()?;
        let mut exceptions = BTreeMap::<Label, BTreeSet<Exception>>::new();
        for (profile, exception) in &self.exceptions {
            ensure!(roles.contains_key(profile), "--allow names the profile {profile}, which no --role does");
            exceptions.entry(profile.clone()).or_default().insert(*exception);
        }
        if let Some(pattern) = self.ignore.iter().find(|pattern| !can_match(pattern)) {
            let name = pattern.rsplit(' ').next().unwrap_or(pattern);
            bail!("--ignore {pattern:?} would match nothing: start with a kind, as in \"table {name}\"");
        }
        let revisions = self.revisions.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned);
        Ok(CaptureRequest {
            name,
            version,
            schemas,
            ignore: self.ignore.iter().cloned().collect(),
            history: self.history.clone(),
            history_table: self.history_table.clone(),
            exact: self.exact.clone(),
            revisions: Some(revisions.collect::<BTreeSet<_>>()).filter(|all| !all.is_empty()),
            each_partition: BTreeMap::new(),
            roles,
            exceptions,
        })
    }

    /// What the contract can record that it serves. It is `None`, with the reasons shown, if a breaking change has not been accepted.
    fn prove_served(&self, served: &[Contract], contract: &Contract) -> anyhow::Result<Option<BTreeSet<Served>>> {
        let mut serves = BTreeSet::new();
        for old in served {
            ensure!(old.id() != contract.id(), "--serves {0} needs a --version of its own: this is {0} too", old.id());
            let mut refused = changes(old, contract);
            let accepted: BTreeSet<String> =
                refused.iter().flat_map(Change::names).filter(|it| self.accept.contains(it)).collect();
            refused.retain(|it| {
                it.consequence.class() == Class::Breaking && !it.names().any(|name| accepted.contains(&name))
            });
            if let Some(first) = refused.first() {
                eprintln!("readygate: these changes can break {}", old.id());
                render::changes(&mut anstream::stderr(), &refused)?;
                eprintln!("If it can bear one, accept that by name, as in: --accept {:?}", first.item.to_string());
                return Ok(None);
            }
            serves.insert(Served { contract: old.id(), digest: old.digest(), accepted });
        }
        if let Some(needless) =
            self.accept.iter().find(|item| !serves.iter().any(|served| served.accepted.contains(*item)))
        {
            bail!("--accept {needless:?} names no change");
        }
        Ok(Some(serves))
    }
}

fn refuse(which: &str, error: &CaptureError, schemas: &BTreeSet<String>) -> anyhow::Result<ExitCode> {
    report::refusal(which, error, schemas)?;
    Ok(ExitCode::FAILURE)
}

/// Records the builds that the contract closes. One that it now serves is no longer closed, whatever it inherited.
fn add_closed(contract: &mut Contract, closed: &[Contract], served: &[Contract]) -> anyhow::Result<()> {
    contract.closes.retain(|id| served.iter().all(|old| old.id() != *id));
    for old in closed {
        let id = old.id();
        ensure!(id != contract.id(), "--closes {id} needs a --version of its own: this is {id} too");
        ensure!(served.iter().all(|other| other.id() != id), "{id} cannot be both served and closed");
        let histories =
            old.history.as_ref().zip(contract.history.as_ref()).filter(|(old, new)| old.source() == new.source());
        let has_more = histories
            .is_some_and(|(old, new)| new.required().any(|it| old.migrations.iter().all(|old| old.id != it.id)));
        ensure!(has_more, "--closes {id} would close nothing: this history has no migration that {id} lacks");
        contract.closes.insert(id);
    }
    Ok(())
}

/// The contract, and notes on it. A refusal says which database it is about.
async fn read(
    addresses: &[Address],
    others: &[Vec<Address>],
    request: &CaptureRequest,
    earlier: Option<&Contract>,
) -> Result<(Contract, Vec<String>), (String, CaptureError)> {
    let here = |error| (String::new(), error);
    let usages = async {
        let primary = Primary::among(addresses).await.map_err(|error| error.to_string())?;
        primary.usages().await.map_err(|error| error.to_string())
    };
    // This polls twice: the first poll finds the history and capability tables that the second reads.
    let mut search = OneShot::new(addresses, search_scope(request));
    let (searched, usages) = tokio::join!(search.snapshot(), usages);
    // A database that cannot be read fails both, and the poll says why at more length.
    let scope = capture_scope(&searched, request, usages.as_deref().unwrap_or_default()).map_err(here)?;
    let usages =
        usages.map_err(|error| here(CaptureError::Unclear(format!("cannot read which object uses which: {error}"))))?;
    let (mut contract, mut notes) =
        capture(&OneShot::new(addresses, scope.clone()).snapshot().await, request, &usages).map_err(here)?;
    notes.extend(earlier.map(|earlier| inherit(&mut contract, earlier)).unwrap_or_default());
    for (number, other) in (1..).zip(others) {
        let snapshot = OneShot::new(other, scope.clone()).snapshot().await;
        notes.extend(
            add_alternatives(&mut contract, &snapshot).map_err(|error| (format!("--also number {number}: "), error))?,
        );
    }
    Ok((contract, notes))
}
