//! `readygate capture`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use readygate::{
    capture::{
        CaptureError, CaptureRequest, HistoryChoice, add_alternatives, can_match, capture, capture_scope, inherit,
        search_scope,
    },
    contract::{Change, Contract, Exactness, Exception, Label, Profile, Served, changes, sql::table_name},
    model::{
        Item, TableName,
        verdict::{Check, Class, FindingKind},
    },
    monitor::OneShot,
    postgres::{Address, Primary, addresses},
};
use strum::VariantArray;

use crate::{
    arguments::{DatabaseFlags, RoleFlags},
    contracts, render, text_file,
};

#[derive(Args)]
pub struct Capture {
    #[command(flatten)]
    database: DatabaseFlags,
    /// The application's name, and that of its capability row if it has one
    #[arg(long, env = "READYGATE_NAME")]
    name: Label,
    /// The version of the build that expects this schema
    #[arg(long, env = "READYGATE_VERSION")]
    version: Label,
    /// A schema that the contract owns outright; may be repeated
    #[arg(long = "schema", env = "READYGATE_SCHEMA", value_name = "SCHEMA", value_delimiter = ',', required = true)]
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
    /// The file to write, or - for standard output. What was reviewed in it is kept
    #[arg(long, env = "READYGATE_OUTPUT", value_name = "FILE")]
    output: PathBuf,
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
        let replaced = replaced(&self.output)?;
        let earlier = replaced.as_ref().or(served.last()).filter(|earlier| earlier.name == self.name);
        if let Some(other) = replaced.as_ref().filter(|replaced| replaced.name != self.name) {
            eprintln!("readygate: the file holds {}, so nothing that was reviewed in it is kept", other.id());
        }
        let mut request = self.request()?;
        if let Some(earlier) = earlier {
            request.inherit(earlier);
        }
        let others = self.also.iter().map(|url| addresses(url, None)).collect::<Result<Vec<_>, _>>()?;

        let (mut contract, notes) = match read(&self.database.addresses()?, &others, &request, earlier).await {
            Ok(captured) => captured,
            Err(refusal) => return refuse(refusal),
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
        write(&self.output, &contract.to_string())
            .with_context(|| format!("cannot write {}", self.output.display()))?;
        report(&contract);
        notes.iter().for_each(|note| render::note(note));
        Ok(ExitCode::SUCCESS)
    }

    fn request(&self) -> anyhow::Result<CaptureRequest> {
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
            name: self.name.clone(),
            version: self.version.clone(),
            schemas: self.schemas.iter().cloned().collect(),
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

/// The contract that is about to be written over. Anything else there is an error, so that no review is lost.
fn replaced(output: &Path) -> anyhow::Result<Option<Contract>> {
    let has_content = output != Path::new("-") && output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    has_content
        .then(|| text_file::read(output, str::parse).context("mend or remove the file that is to be replaced"))
        .transpose()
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

fn refuse((which, error): (String, CaptureError)) -> anyhow::Result<ExitCode> {
    eprintln!("readygate: {which}{error}");
    if let CaptureError::Unfit(checks) = error {
        checks.iter().try_for_each(|report| render::check(&mut anstream::stderr(), report))?;
        // A privilege may come through PUBLIC, which a new role would have too.
        let of_role = checks.iter().filter(|report| report.gate == Check::Role);
        if of_role.flat_map(|report| &report.findings).any(|finding| finding.kind != FindingKind::PrivilegeExtra) {
            eprintln!("\nTo make a proper role: readygate grants --bootstrap --schema SCHEMA --role runtime=NEW_ROLE");
            eprintln!("If the application truly needs it: --allow PROFILE=ownership or --allow PROFILE=bypassrls");
        }
    }
    Ok(ExitCode::FAILURE)
}

/// A file is replaced whole or not at all, since a server may be reading it.
fn write(output: &Path, text: &str) -> io::Result<()> {
    if output == Path::new("-") {
        return io::stdout().write_all(text.as_bytes());
    }
    let existing = fs::metadata(output).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(output, text);
    }
    let output = if existing.is_some() { output.canonicalize()? } else { std::path::absolute(output)? };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut draft =
        tempfile::Builder::new().permissions(permissions).tempfile_in(output.parent().unwrap_or(&output))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(output).map(drop).map_err(|failure| failure.error)
}

fn role_of(profile: &Profile) -> String {
    let switches: Vec<&str> = profile.switches_to.iter().map(|switch| switch.role.as_str()).collect();
    if switches.is_empty() { profile.role.clone() } else { format!("{} (as {})", profile.role, switches.join(" or ")) }
}

fn report(contract: &Contract) {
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
    eprintln!("  objects     {}, which use {elsewhere} in other schemas", Item::all(&contract.objects).count());
    eprintln!("  history     {}", or_none(history));
    eprintln!("  capability  {}", or_none(capability));
    eprintln!("  profiles    {}", or_none((!profiles.is_empty()).then(|| profiles.join(", "))));
    eprintln!(
        "  exact       {}",
        if exact.is_empty() { "none: only a breaking change closes".to_owned() } else { exact.join(", ") }
    );
    eprintln!("  digest      {}", contract.digest());
}
