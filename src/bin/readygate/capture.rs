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
        CaptureError, CaptureRequest, HistoryChoice, add_alternatives, capture, inherit, ledger_scope, search_scope,
    },
    contract::{Change, Contract, Exception, Label, Served, changes, sql::table_name},
    model::{
        TableName,
        verdict::{Check, FindingKind},
    },
    monitor::OneShot,
    postgres::{Address, addresses},
};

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
    /// The file to write, or - for standard output. What was reviewed in it is kept
    #[arg(long, env = "READYGATE_OUTPUT", value_name = "FILE")]
    output: PathBuf,
}

fn exception(text: &str) -> anyhow::Result<(Label, Exception)> {
    let parsed =
        text.split_once('=').and_then(|(profile, power)| profile.parse().ok().zip(power.to_lowercase().parse().ok()));
    parsed.context("expected PROFILE=ownership or PROFILE=bypassrls")
}

impl Capture {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let served = self.serves.iter().map(|name| contracts::load(name)).collect::<anyhow::Result<Vec<Contract>>>()?;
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
        if let Some(pattern) = self.ignore.iter().find(|pattern| !pattern.contains(' ') && !pattern.starts_with('*')) {
            bail!("--ignore {pattern} would match nothing: start with a kind, as in \"table {pattern}\"");
        }
        Ok(CaptureRequest {
            name: self.name.clone(),
            version: self.version.clone(),
            schemas: self.schemas.iter().cloned().collect(),
            ignore: self.ignore.iter().cloned().collect(),
            history: self.history.clone(),
            history_table: self.history_table.clone(),
            roles,
            exceptions,
        })
    }

    /// What the contract can record that it serves. It is `None`, with the reasons shown, if a breaking change has not been accepted.
    fn prove_served(&self, served: &[Contract], contract: &Contract) -> anyhow::Result<Option<BTreeSet<Served>>> {
        let mut serves = BTreeSet::new();
        for old in served {
            ensure!(old.id() != contract.id(), "--serves {0} needs a --version of its own: this is {0} too", old.id());
            let breaking = changes(old, contract).into_iter().filter(|change| change.risk.is_some());
            let (accepted, refused): (Vec<Change>, Vec<Change>) =
                breaking.partition(|change| self.accept.contains(&change.item.to_string()));
            if let Some(first) = refused.first() {
                eprintln!("readygate: these changes can break {}", old.id());
                render::changes(&mut anstream::stderr(), &refused)?;
                eprintln!("If it can bear one, accept that by name, as in: --accept {:?}", first.item.to_string());
                return Ok(None);
            }
            serves.insert(Served {
                contract: old.id(),
                digest: old.digest(),
                accepted: accepted.into_iter().map(|change| change.item.to_string()).collect(),
            });
        }
        if let Some(needless) =
            self.accept.iter().find(|item| !serves.iter().any(|served| served.accepted.contains(*item)))
        {
            bail!("--accept {needless:?} names no breaking change");
        }
        Ok(Some(serves))
    }
}

/// The contract that is about to be written over. Anything else there is an error, so that no review is lost.
fn replaced(output: &Path) -> anyhow::Result<Option<Contract>> {
    let has_content = output != Path::new("-") && output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    has_content
        .then(|| text_file::read(output, str::parse).context("mend or remove the file that is to be replaced"))
        .transpose()
}

/// The contract, and notes on its alternatives. A refusal says which database it is about.
async fn read(
    addresses: &[Address],
    others: &[Vec<Address>],
    request: &CaptureRequest,
    earlier: Option<&Contract>,
) -> Result<(Contract, Vec<String>), (String, CaptureError)> {
    let here = |error| (String::new(), error);
    // This polls twice: the first poll finds the history and capability tables that the second reads.
    let scope =
        ledger_scope(&OneShot::new(addresses, search_scope(request)).snapshot().await, request).map_err(here)?;
    let mut contract = capture(&OneShot::new(addresses, scope.clone()).snapshot().await, request).map_err(here)?;
    let mut notes = earlier.map(|earlier| inherit(&mut contract, earlier)).unwrap_or_default();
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
        contract.profiles.iter().map(|(name, profile)| format!("{name} from {}", profile.role)).collect();
    eprintln!("captured {}", contract.id());
    eprintln!("  objects     {}", contract.objects.values().map(|named| named.len()).sum::<usize>());
    eprintln!("  history     {}", or_none(history));
    eprintln!("  capability  {}", or_none(capability));
    eprintln!("  profiles    {}", or_none((!profiles.is_empty()).then(|| profiles.join(", "))));
    eprintln!("  digest      {}", contract.digest());
}
