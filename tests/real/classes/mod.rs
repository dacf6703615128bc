//! Holds the classifier to PostgreSQL, with random schemas, random changes to them, and an old build's statements.
//!
//! What is classed safe must change no statement's outcome. What is classed risky may change one only into an error.
//! `READYGATE_TEST_SEED` and `READYGATE_TEST_STEPS` choose another run, or a longer one.

mod changes;
mod oracle;
mod schema;
mod statements;
mod template;

use std::env;

use fastrand::Rng;

use self::{
    changes::random_change,
    oracle::{Outcome, Session, outcomes},
    schema::Schema,
    statements::random_statements,
};
use crate::lab::{Finished, Postgres, readygate};

/// A schema costs a capture, so each has many changes tried on it.
const STEPS_PER_SCHEMA: u64 = 20;

/// How many of the statements that one change upset are shown.
const EXAMPLES: usize = 3;

/// The changes and the statements that the classes assume never meet, each by the words that it has.
const ASSUMED_APART: [(&str, &[&str]); 9] = [
    ("UNIQUE", &["ON CONFLICT DO NOTHING"]),
    ("EXCLUDE", &["ON CONFLICT DO NOTHING"]),
    ("REFERENCES", &["TRUNCATE", "CASCADE"]),
    ("ADD VALUE", &["enum_range"]),
    // This value has spaces past the old length.
    ("ALTER code TYPE", &["rpad("]),
    // These write to the range of the partition that goes, and to that of the one that has its own constraints.
    ("events_2", &["INSERT INTO events", "VALUES (15,"]),
    ("events_2", &["UPDATE events SET id = 15"]),
    // The sequence gives this row an id in that range.
    ("events_2", &["INSERT INTO events (amount"]),
    ("PARTITION OF events (", &["INSERT INTO events", "VALUES (5000,"]),
];

/// Roles belong to the cluster, so a fresh copy of the database does not undo changes to them.
const RESET_ROLE: &str = "
    ALTER ROLE shop_app LOGIN NOSUPERUSER NOBYPASSRLS NOCREATEDB VALID UNTIL 'infinity';
    ALTER ROLE shop_app RESET ALL;
    ALTER ROLE shop_app SET search_path = app, public;
    REVOKE shop_owner, bystander, pg_read_all_data, pg_write_all_data, pg_monitor FROM shop_app";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Safe,
    Risky,
    Breaking,
}

/// A random schema with its contract, and the statements of the build that expects it.
struct Build<'a> {
    server: &'a Postgres,
    schema: Schema,
    statements: Vec<String>,
    /// The outcome of each statement before any change.
    as_built: Vec<Outcome>,
    contract: String,
}

/// A statement whose outcome a change has altered.
struct Difference<'a> {
    statement: &'a str,
    before: &'a Outcome,
    after: Outcome,
}

impl Difference<'_> {
    fn report(&self) -> String {
        let Self { statement, before, after } = self;
        let (was, is) = (before.describe_beside(after), after.describe_beside(before));
        format!("  statement: {statement}\n    before: {was}\n    after: {is}\n")
    }
}

impl<'a> Build<'a> {
    fn random(server: &'a Postgres, name: &str, random: &mut Rng) -> Self {
        let schema = Schema::random(random);
        server.admin("DROP DATABASE IF EXISTS pristine; CREATE DATABASE pristine");
        server.try_sql("postgres", "pristine", &schema.sql).succeeded();
        reset(server);

        let contract = server.path(&format!("{name}.toml")).display().to_string();
        Finished::of(readygate(&format!(
            "capture --database-url {} --name app --version 1 --schema app --history none --role runtime=shop_app \
             --output {contract}",
            server.url("shop_owner")
        )))
        .succeeded();

        let candidates = random_statements(&schema, random);
        let first_outcomes = outcomes(server, &schema, &candidates);
        // The classes assume that nothing relies on being refused for a length, a privilege or a missing partition.
        let (statements, as_built) = (candidates.into_iter().zip(first_outcomes))
            .filter(|(_, outcome)| !outcome.is_refused_for_a_length_a_privilege_or_a_partition())
            .unzip();
        let build = Self { server, schema, statements, as_built, contract };
        build.assert_is_a_fair_baseline();
        build
    }

    fn assert_is_a_fair_baseline(&self) {
        let sql = &self.schema.sql;
        assert!(!self.as_built.iter().any(Outcome::is_unreadable), "the tables cannot be read back on:\n{sql}");
        let refused = self.as_built.iter().filter(|outcome| outcome.is_refused()).count();
        assert!(0 < refused && refused < self.as_built.len() / 2, "{refused} statements are refused on:\n{sql}");
        let unsteady: String = self.differences("").iter().map(Difference::report).collect();
        assert!(unsteady.is_empty(), "outcomes differ with no change:\n{unsteady}{sql}");
        assert_eq!(self.class(), Class::Safe, "nothing has changed since the capture of:\n{sql}");
    }

    /// The class that readygate gives to all that has changed since the capture.
    fn class(&self) -> Class {
        let url = self.server.url("shop_auditor");
        let check = Finished::of(readygate(&format!("check --json --database-url {url} --contract {}", self.contract)));
        if check.code() != "ready" {
            Class::Breaking
        } else if check.json()["drift"]["risky"].as_u64().is_some_and(|count| count > 0) {
            Class::Risky
        } else {
            Class::Safe
        }
    }

    /// Runs the statements again, now that this change has been made.
    fn differences(&self, change: &str) -> Vec<Difference<'_>> {
        let is_assumed_away = |statement: &str| {
            let is_met =
                |(made, run): &(&str, &[&str])| change.contains(made) && run.iter().all(|it| statement.contains(it));
            ASSUMED_APART.iter().any(is_met)
        };
        let now = outcomes(self.server, &self.schema, &self.statements);
        (self.statements.iter().zip(&self.as_built).zip(now))
            .map(|((statement, before), after)| Difference { statement, before, after })
            .filter(|difference| *difference.before != difference.after && !is_assumed_away(difference.statement))
            .collect()
    }
}

fn reset(server: &Postgres) {
    server.reset_to("pristine");
    server.admin(RESET_ROLE);
}

/// What a run has seen, by which to tell that it proved something.
#[derive(Default)]
struct Tally {
    classes: Vec<Class>,
    applied_parts: usize,
    refused_parts: usize,
    risky_changes_that_caused_errors: usize,
}

impl Tally {
    fn shortcomings(&self) -> Vec<String> {
        let mut shortcomings = Vec::new();
        let steps = self.classes.len();
        for class in [Class::Safe, Class::Risky, Class::Breaking] {
            let count = self.classes.iter().filter(|seen| **seen == class).count();
            if count * 10 < steps {
                shortcomings.push(format!("only {count} of {steps} changes were classed {class:?}"));
            }
        }
        if self.risky_changes_that_caused_errors == 0 {
            shortcomings.push("no risky change turned an outcome into an error".to_owned());
        }
        if self.applied_parts < 2 * self.refused_parts {
            shortcomings.push(format!(
                "{} parts of changes were refused, and {} applied",
                self.refused_parts, self.applied_parts
            ));
        }
        shortcomings
    }
}

/// Makes a random change, passing over the parts that PostgreSQL refuses, and gives the SQL of the rest.
fn make_change(build: &Build, random: &mut Rng, tally: &mut Tally) -> String {
    let session = Session::open(build.server, "postgres").unwrap();
    let mut applied = Vec::new();
    while applied.is_empty() {
        for part in random_change(&build.schema, random) {
            match session.run(&format!("SET ROLE shop_owner; SET search_path = app; {part}")) {
                Ok(_) => applied.push(part),
                Err(refusal) => {
                    assert!(!refusal.is_a_syntax_error(), "{part}\n{refusal:?}");
                    tally.refused_parts += 1;
                }
            }
        }
    }
    tally.applied_parts += applied.len();
    applied.join(" ")
}

/// Tries one random change, and reports it if its consequences are worse than its class allows.
fn try_change(build: &Build, random: &mut Rng, tally: &mut Tally) -> Option<String> {
    reset(build.server);
    let change = make_change(build, random, tally);
    let class = build.class();
    println!("{class:?}: {change}");
    tally.classes.push(class);
    // A breaking change promises nothing, so there is no need to run the statements.
    if class == Class::Breaking {
        return None;
    }

    let mut differences = build.differences(&change);
    if class == Class::Risky {
        if differences.iter().any(|difference| difference.after.is_refused()) {
            tally.risky_changes_that_caused_errors += 1;
        }
        differences.retain(|difference| !difference.after.is_refused());
    }
    if differences.is_empty() {
        return None;
    }
    let examples: String = differences.iter().take(EXAMPLES).map(Difference::report).collect();
    Some(format!("classed {class:?}, but {} outcomes say otherwise\n  change: {change}\n{examples}", differences.len()))
}

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |digits| digits.parse().unwrap())
}

#[test]
fn a_safe_change_alters_no_outcome_and_a_risky_one_only_causes_errors() {
    let (seed, steps) = (number("READYGATE_TEST_SEED", 1), number("READYGATE_TEST_STEPS", 100));
    let mut server = Postgres::new();
    server.admin(include_str!("../../data/roles.sql"));
    server.database = "app";

    let mut random = Rng::with_seed(seed);
    let mut tally = Tally::default();
    let mut failures = Vec::new();
    for first in (0..steps).step_by(STEPS_PER_SCHEMA as usize) {
        let build = Build::random(&server, &format!("app-{first}"), &mut random);
        let earlier_failures = failures.len();
        for step in first..steps.min(first + STEPS_PER_SCHEMA) {
            if let Some(report) = try_change(&build, &mut random, &mut tally) {
                failures.push(format!("seed {seed}, step {step}: {report}"));
            }
        }
        if failures.len() > earlier_failures {
            failures.push(format!("The schema from step {first} on:\n{}\n", build.schema.sql));
        }
    }
    failures
        .extend(tally.shortcomings().iter().map(|shortcoming| format!("seed {seed} proves too little: {shortcoming}")));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
