//! `readygate check` and `readygate explain`, which differ only in how much they print.

use std::{io::Write, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, bail, ensure};
use clap::Args;
use readygate::{
    audit::{Audit, Question, Terms},
    client::{Remote, RemoteError},
    contract::{Contract, scope_in, scope_of},
    model::{
        Problem, Reference,
        verdict::{Code, Explanation, Finding, FindingKind, Subject, Verdict},
    },
    monitor::OneShot,
    postgres::{Address, addresses},
};
use tokio::{
    sync::oneshot,
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep_until},
};

use crate::{
    arguments::{CredentialFiles, Narrowing, bindings},
    contracts, render,
    waivers::Offer,
};

/// How often `--wait` asks again.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct CheckCommand {
    /// Look at this database
    #[arg(long, env = "READYGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// A file that holds the database password, read again at each login
    #[arg(long, env = "READYGATE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Or ask this readygate server
    #[arg(long, env = "READYGATE_SERVER", value_name = "HOST:PORT")]
    server: Option<String>,
    /// A file or bundled contract; with --server, NAME@VERSION
    #[arg(long, env = "READYGATE_CONTRACT")]
    contract: Option<String>,
    /// The role to audit; with --database-url also PROFILE=ROLE, which may be repeated
    #[arg(long = "role", env = "READYGATE_ROLE", value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Print one line of JSON
    #[arg(long, env = "READYGATE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
    /// Keep trying for this long, such as 60s
    #[arg(long, env = "READYGATE_WAIT", value_name = "TIME", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    credentials: CredentialFiles,
}

#[derive(Args)]
pub struct ExplainCommand {
    #[command(flatten)]
    check: CheckCommand,
    /// Print only the waivers to paste into the overrides file, for every finding. Exits with 1 if they would not open the gate
    #[arg(long, env = "READYGATE_WAIVERS", value_parser = clap::builder::FalseyValueParser::new())]
    waivers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Verdict,
    Checks,
}

impl ExplainCommand {
    pub async fn run(self, typed: impl Fn(&str) -> bool) -> anyhow::Result<ExitCode> {
        if !self.waivers {
            return self.check.run(Detail::Checks, typed).await;
        }
        ensure!(!typed("json"), "--waivers prints TOML, so leave out --json");
        let explanations = self.check.source(Detail::Checks, typed).await?.ask(Detail::Checks).await?;
        // A waiver for an old or a future build's findings would also hide them from the build that is running.
        let [explanation] = &explanations[..] else {
            bail!("the server has several builds; say which is to open, with --contract and any --target");
        };
        let offer = Offer::of(explanation);
        offer.write(&mut std::io::stdout(), "")?;
        let shortfalls = offer.shortfalls();
        for shortfall in &shortfalls {
            render::note(shortfall);
        }
        Ok(if shortfalls.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

enum Source {
    Database { observer: Box<OneShot>, question: Question },
    Server { remote: Box<Remote>, subject: Subject },
    Settled(Box<Explanation>),
}

impl CheckCommand {
    /// `typed` tells whether a flag came from the command line, which outranks the environment.
    pub async fn run(self, detail: Detail, typed: impl Fn(&str) -> bool) -> anyhow::Result<ExitCode> {
        let mut source = self.source(detail, typed).await?;
        let deadline = Instant::now().checked_add(self.wait.unwrap_or_default()).context("--wait is too long")?;
        let (explanations, ready) = loop {
            let explanations = source.ask(detail).await?;
            let ready =
                !explanations.is_empty() && explanations.iter().all(|explanation| explanation.verdict.is_ready());
            if ready || Instant::now() >= deadline {
                break (explanations, ready);
            }
            sleep_until(deadline.min(Instant::now() + POLL_INTERVAL)).await;
        };

        let out = &mut anstream::stdout();
        for explanation in &explanations {
            match (detail, self.json) {
                (Detail::Verdict, true) => writeln!(out, "{}", serde_json::to_string(&explanation.verdict)?)?,
                (Detail::Checks, true) => writeln!(out, "{}", serde_json::to_string(explanation)?)?,
                (Detail::Verdict, false) => render::verdict(out, &explanation.verdict)?,
                (Detail::Checks, false) => render::explanation(out, explanation)?,
            }
        }
        // The process ends here, and freeing a large catalog piece by piece would only delay that.
        std::mem::forget(source);
        Ok(if ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn source(&self, detail: Detail, typed: impl Fn(&str) -> bool) -> anyhow::Result<Source> {
        let (pairs, named): (Vec<String>, Vec<String>) =
            self.roles.iter().cloned().partition(|role| role.contains('='));
        let role = match &named[..] {
            [] => None,
            [role] => Some(role.as_str()),
            _ => bail!("give one --role ROLE"),
        };
        let url = self.database_url.as_ref().filter(|_| typed("database_url") || !typed("server"));
        let server = self.server.as_ref().filter(|_| typed("server") || !typed("database_url"));
        match (url, server) {
            (Some(url), None) => {
                let name = self.contract.as_ref().context("--contract is required")?;
                let addresses = addresses(url, self.password_file.as_deref())?;
                let (contract, observer) = load_while_polling(name, addresses).await?;
                if let Some(digest) = &self.narrowing.digest
                    && !digest.eq_ignore_ascii_case(&contract.digest())
                {
                    let problem = Problem::new(FindingKind::ContractDigestDiffers, Reference::Contract(contract.id()));
                    let audit =
                        Audit::of_unknown_contract(&contract.id(), problem.expected(digest).found(contract.digest()));
                    return Ok(Source::Settled(audit.explain(audit.verdict.clone(), Vec::new()).into()));
                }
                let terms = Terms { bindings: bindings(&pairs, [&contract])?, ..Terms::of(contract) };
                let question = Question::new(terms.into(), role, self.narrowing.profile.as_deref());
                Ok(Source::Database { observer: observer.await?.into(), question })
            }
            (None, Some(_)) if !pairs.is_empty() => {
                bail!("with --server, give --role ROLE and, if need be, --profile PROFILE")
            }
            (None, Some(_)) if self.contract.is_none() && detail == Detail::Verdict => bail!("--contract is required"),
            (None, Some(server)) => {
                let subject = self.narrowing.subject(self.contract.as_deref().unwrap_or_default(), role);
                Ok(Source::Server { remote: Remote::new(server, &self.credentials.clone().into())?.into(), subject })
            }
            _ => bail!("give either --database-url or --server"),
        }
    }
}

/// The contract, and an observer whose first poll is under way. With 1,000 tables, parsing the one before starting the
/// other makes a `check` take a quarter longer.
async fn load_while_polling(name: &str, addresses: Vec<Address>) -> anyhow::Result<(Contract, JoinHandle<OneShot>)> {
    let (name, (sender, early_scope)) = (name.to_owned(), oneshot::channel());
    let loading = spawn_blocking(move || {
        contracts::load_with(&name, |text| {
            let _ = sender.send(scope_in(text));
            text.parse()
        })
    });
    let poll = |scope| tokio::spawn(OneShot::new(&addresses, scope).poll_ahead());
    let early = early_scope.await.ok().flatten().map(|scope| (poll(scope.clone()), scope));
    let contract = loading.await??;
    let scope = scope_of([&contract]);
    // The two differ only if a file that was edited by hand has a string with a line that looks like a section's.
    let observer = early.filter(|(_, early)| *early == scope).map_or_else(|| poll(scope), |(observer, _)| observer);
    Ok((contract, observer))
}

impl Source {
    async fn ask(&mut self, detail: Detail) -> anyhow::Result<Vec<Explanation>> {
        match self {
            Self::Settled(explanation) => Ok(vec![(**explanation).clone()]),
            Self::Database { observer, question } => {
                let audit = observer.audit(question).await;
                Ok(vec![audit.explain(audit.verdict.clone(), Vec::new())])
            }
            Self::Server { remote, subject } => {
                let answer = match detail {
                    Detail::Verdict => remote.check(subject.clone()).await.map(|verdict| vec![unexplained(verdict)]),
                    Detail::Checks => remote.explain(subject.clone()).await,
                };
                match answer {
                    Err(RemoteError::NoAnswer(why)) => Ok(vec![unexplained(unanswered(remote, why, subject))]),
                    answer => Ok(answer?),
                }
            }
        }
    }
}

fn unanswered(remote: &Remote, why: FindingKind, subject: &Subject) -> Verdict {
    let finding = Finding::new(why, format!("server {}", remote.address()));
    Verdict::refusal(&subject.contract, Code::Unavailable, vec![finding.brief()])
}

fn unexplained(verdict: Verdict) -> Explanation {
    Explanation {
        verdict,
        gates: Vec::new(),
        warnings: Vec::new(),
        not_audited: Vec::new(),
        transitions: Vec::new(),
        audience: None,
        incident_log: None,
    }
}
