//! `readygate inventory`.

use std::{
    io::{self, Write, stderr, stdout},
    process::ExitCode,
};

use clap::{Args, Subcommand};
use readygate::{
    inventory::{Cursor, Error, Identifier, InventoryItem, PackageName, PageSize, open},
    model::{
        HostName,
        verdict::{FindingKind, MAX_FINDINGS},
    },
    postgres::{NoPrimary, NotPrimary},
};

use crate::{arguments::DatabaseFlags, render::Plain};

#[derive(Args)]
#[command(after_help = "\
Examples:
  readygate inventory list --database-url postgresql://ql3_inventory@db1,db2/qinglong --project default
  readygate inventory get  --database-url $URL --project default --package backup-tools --json

Exit status: 0 done, 1 no such package, a refused login or an inventory that cannot be read or verified, 2 bad usage.")]
pub struct Inventory {
    #[command(subcommand)]
    operation: Operation,
}

#[derive(Subcommand)]
enum Operation {
    /// Show the current install of one package
    #[command(after_help = "\
Examples:
  readygate inventory get --database-url postgresql://ql3_inventory@db1,db2/qinglong --project default --package backup-tools")]
    Get {
        #[command(flatten)]
        common: Common,
        /// The package's name
        #[arg(long, env = "READYGATE_PACKAGE", value_name = "NAME")]
        package: PackageName,
    },

    /// Show a page of a project's packages, in the byte order of their names
    #[command(after_help = "\
Examples:
  readygate inventory list --database-url postgresql://ql3_inventory@db1,db2/qinglong --project default
  readygate inventory list --database-url $URL --project default --limit 10 --after backup-tools --json")]
    List {
        #[command(flatten)]
        common: Common,
        /// The most packages to show, from 1 to 64
        #[arg(long, env = "READYGATE_LIMIT", default_value = "64", value_name = "COUNT")]
        limit: PageSize,
        /// Start after this name, such as the last on the page before
        #[arg(long, env = "READYGATE_AFTER", value_name = "NAME")]
        after: Option<PackageName>,
    },
}

#[derive(Args)]
struct Common {
    #[command(flatten)]
    database: DatabaseFlags,
    /// The QingLong project
    #[arg(long, env = "READYGATE_PROJECT", value_name = "ID")]
    project: Identifier,
    /// Print one line of JSON, with every field
    #[arg(long, env = "READYGATE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
}

impl Inventory {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        // The usage was good, so these end in status 1, and not in the 2 of other errors.
        self.operation.run().await.or_else(|error| {
            complain(&mut stderr(), &error.downcast()?)?;
            Ok(ExitCode::FAILURE)
        })
    }
}

impl Operation {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let (Self::Get { common, .. } | Self::List { common, .. }) = &self;
        let Common { database, project, json } = common;
        let reader = open(&database.addresses()?).await?;
        let out = &mut stdout();
        match &self {
            Self::Get { package, .. } => {
                let item = reader.find_current(project, package).await?;
                if *json {
                    writeln!(out, "{}", serde_json::to_string(&item)?)?;
                } else if item.is_some() {
                    table(out, item.as_slice())?;
                }
                if item.is_none() {
                    writeln!(stderr(), "readygate: the project {project} has no package {package}")?;
                    return Ok(ExitCode::FAILURE);
                }
            }
            Self::List { limit, after, .. } => {
                let after = after.clone().map(|package_name| Cursor { package_name });
                let page = reader.list_current_page(project, *limit, after.as_ref()).await?;
                if *json {
                    writeln!(out, "{}", serde_json::to_string(&page)?)?;
                } else {
                    table(out, &page.items)?;
                    if let Some(next) = page.next {
                        writeln!(out, "\nMore follow: --after {}", next.package_name)?;
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Every cell has matched a pattern of printable ASCII, so none needs escaping, and its length is its width.
fn table(out: &mut impl Write, items: &[InventoryItem]) -> io::Result<()> {
    let mut rows = vec![["PACKAGE", "VERSION", "OPERATION", "STATE", "QUARANTINE"].map(str::to_owned)];
    rows.extend(items.iter().map(|InventoryItem { record, quarantine }| {
        [
            record.package_name.to_string(),
            record.package_version.to_string(),
            record.operation.to_string(),
            record.state.to_string(),
            quarantine.as_ref().map_or("-".to_owned(), |quarantine| {
                format!("quarantined: {}, {}", quarantine.reason_code, quarantine.capability_status)
            }),
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or_default();
    rows.iter().try_for_each(|row| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}  ", width(column)));
        writeln!(out, "{}", cells.collect::<String>().trim_end())
    })
}

fn complain(out: &mut impl Write, error: &Error) -> io::Result<()> {
    writeln!(out, "readygate: {}", Plain(&error.to_string()))?;
    let details = match error {
        Error::NoPrimary(NoPrimary::None(hosts)) => hosts.iter().map(in_words).collect(),
        Error::Unavailable(error) => vec![format!("the primary: {error}")],
        Error::LoginCanWrite { ways, .. } => ways.clone(),
        _ => Vec::new(),
    };
    details.iter().take(MAX_FINDINGS).try_for_each(|detail| writeln!(out, "  {}", Plain(detail)))?;
    match details.len().saturating_sub(MAX_FINDINGS) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more"),
    }
}

fn in_words((host, why): &(HostName, NotPrimary)) -> String {
    match why {
        NotPrimary::Standby => format!("{host}: in recovery. {}", FindingKind::InRecovery.remedy()),
        NotPrimary::Unreadable(error) => format!("{host}: {error}"),
    }
}
