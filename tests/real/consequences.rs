//! The verdict must be "not ready" if, and only if, a change makes an application's statements come out differently.

use std::{fs, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use crate::lab::{Desk, Finished, Postgres, code_of};

const CASES: &str = include_str!("../data/consequences.toml");
const WORK: &str = include_str!("../data/desk-work.sql");

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    sql: String,
    undo: Option<String>,
    #[serde(default)]
    warns: bool,
}

/// What a change did to the application, and what readygate made of it.
struct Trial {
    is_harmful: bool,
    verdict: Value,
    /// What closed a running server's gate, even if it has opened again since.
    closed_by: Option<String>,
}

impl Trial {
    fn fault(&self, case: &Case) -> Option<String> {
        let code = code_of(&self.verdict);
        if self.is_harmful {
            return (code == "ready").then(|| "ready, though the statements come out differently".to_owned());
        }
        if let Some(reason) = self.closed_by.clone().or((code != "ready").then_some(code)) {
            return Some(format!("{reason}, though the application works as before"));
        }
        let has_warning = self.verdict["warnings"].as_array().is_some_and(|warnings| !warnings.is_empty());
        (case.warns && !has_warning).then(|| "ready, but with no warning".to_owned())
    }
}

/// The application, and what its statements gave before any change.
struct Application {
    desk: Desk,
    as_built: (String, String),
}

impl Application {
    fn new() -> Self {
        let desk = Desk::new();
        fs::write(desk.server.path("work.sql"), WORK).unwrap();
        let as_built = transcript(&desk.server);
        let refusals = WORK.split_once("-- Refused").unwrap().1.matches("INSERT").count();
        assert_eq!(as_built.1.matches("ERROR").count(), refusals, "the application does not work: {as_built:#?}");
        Self { desk, as_built }
    }

    /// Makes the change, and says whether it harmed the application.
    fn is_harmed_by(&self, case: &Case) -> bool {
        self.desk.sql(&case.sql);
        transcript(&self.desk.server) != self.as_built
    }

    fn checked(&self, case: &Case) -> Trial {
        let is_harmful = self.is_harmed_by(case);
        let verdict = self.desk.run("check --json").json();
        Trial { is_harmful, verdict, closed_by: None }
    }

    fn watched(&self, case: &Case) -> Trial {
        let gate = self.desk.serve("");
        // The change must be noticed for itself, and not because it is the first commit that the server has seen.
        self.desk.sql("SELECT pg_current_xact_id()");
        gate.assert_never_closes_within(Duration::ZERO);

        let is_harmful = self.is_harmed_by(case);
        // A closing must rest on the first observation that begins after the change, while an open gate must last.
        let outcome = gate.outcome_after(if is_harmful { Duration::ZERO } else { Duration::from_millis(500) });
        Trial { is_harmful, verdict: gate.check().json(), closed_by: (outcome != "ready").then_some(outcome) }
    }
}

/// The rows and the errors of `desk-work.sql`. It is run from a file so that each error has its line number.
fn transcript(server: &Postgres) -> (String, String) {
    let psql = Finished::of(server.command("psql", &format!("-XqAt -f work.sql {}", server.url("shop_app"))));
    (psql.stdout, psql.stderr)
}

#[derive(Default)]
struct Score {
    right: usize,
    total: usize,
}

fn run(observe: fn(&Application, &Case) -> Trial) {
    let application = Application::new();
    let (mut harmful, mut harmless) = (Score::default(), Score::default());
    let mut failures = Vec::new();
    for case in toml::from_str::<File>(CASES).unwrap().case {
        println!("{}", case.name);
        application.desk.reset();
        let trial = observe(&application, &case);
        if let Some(undo) = &case.undo {
            application.desk.sql(undo);
        }
        let score = if trial.is_harmful { &mut harmful } else { &mut harmless };
        score.total += 1;
        match trial.fault(&case) {
            Some(fault) => failures.push(format!("{}: {fault}", case.name)),
            None => score.right += 1,
        }
    }
    let summary = format!(
        "closed on {} of {} harmful changes; open on {} of {} harmless ones",
        harmful.right, harmful.total, harmless.right, harmless.total
    );
    assert!(failures.is_empty(), "{}\n{summary}", failures.join("\n"));
    assert!(harmful.total > 0 && harmless.total > 0, "{summary}");
}

#[test]
fn check_refuses_exactly_the_changes_that_harm_the_application() {
    run(Application::checked);
}

#[test]
fn serve_closes_on_exactly_the_changes_that_harm_the_application() {
    run(Application::watched);
}
