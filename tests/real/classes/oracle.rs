//! What PostgreSQL really does with the old build's statements.

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage, error::SqlState};

use super::schema::Schema;
use crate::lab::Postgres;

/// Sequences do not roll back, so every statement starts by putting them in the same place.
const BEGIN: &str = "BEGIN; SELECT setval(seqrelid, 1000) FROM pg_sequence; SET LOCAL SESSION AUTHORIZATION shop_app";

/// A query for the statements that give another session the settings that this one got from its role and database.
const COPY_SETTINGS: &str = "SELECT format('SELECT set_config(%L, %L, false);', name, setting) FROM pg_settings
                             WHERE source IN ('user', 'database', 'database user')";

/// Stands for the stored rows when they cannot be read.
const UNREADABLE: &str = "an old table or column is gone";

#[derive(Debug, Clone)]
pub struct Refusal {
    code: SqlState,
    message: String,
}

impl Refusal {
    pub fn is_a_syntax_error(&self) -> bool {
        self.code == SqlState::SYNTAX_ERROR
    }
}

impl From<tokio_postgres::Error> for Refusal {
    fn from(error: tokio_postgres::Error) -> Self {
        let error = error.as_db_error().unwrap_or_else(|| panic!("PostgreSQL did not answer: {error:?}"));
        Self { code: error.code().clone(), message: error.message().to_owned() }
    }
}

#[derive(Debug, Clone)]
pub enum Outcome {
    /// The statement's own rows and count, and then all that the old columns of the old tables hold.
    Done {
        returned: Vec<String>,
        stored: Vec<String>,
    },
    Refused(Refusal),
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // An error that stays an error is unchanged, whatever its code.
            (Self::Refused(_), Self::Refused(_)) => true,
            (Self::Done { returned, stored }, Self::Done { returned: other_returned, stored: other_stored }) => {
                returned == other_returned && stored == other_stored
            }
            _ => false,
        }
    }
}

impl Outcome {
    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Done { stored, .. } if stored == &[UNREADABLE])
    }

    /// The codes alone would not do: row security shares its code with privileges, and arithmetic with `numeric(p, s)`.
    pub fn is_refused_for_a_length_a_privilege_or_a_partition(&self) -> bool {
        const MESSAGES: [&str; 5] =
            ["value too long", "numeric field overflow", "index row", "permission denied", "no partition of relation"];
        matches!(self, Self::Refused(refusal) if MESSAGES.iter().any(|start| refusal.message.starts_with(start)))
    }

    /// For a report. Stored rows that the other outcome has too are left out.
    pub fn describe_beside(&self, other: &Self) -> String {
        match self {
            Self::Refused(Refusal { code, message }) => format!("error {}: {message}", code.code()),
            Self::Done { returned, stored } => {
                let is_distinct = |row: &&String| matches!(other, Self::Done { stored, .. } if !stored.contains(row));
                let brief = |row: &String| format!("{row:.100}");
                let returned: Vec<String> = returned.iter().map(brief).collect();
                let distinct: Vec<String> = stored.iter().filter(is_distinct).map(brief).collect();
                format!("returned {returned:?}, and left {} rows, of which these differ: {distinct:?}", stored.len())
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    rows: Vec<String>,
    /// How many rows each command returned or wrote.
    counts: Vec<u64>,
}

pub struct Session {
    client: Client,
    runtime: Runtime,
}

impl Session {
    pub fn open(server: &Postgres, role: &str) -> Result<Self, Refusal> {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, connection) = runtime.block_on(tokio_postgres::connect(&server.url(role), NoTls))?;
        runtime.spawn(connection);
        Ok(Self { client, runtime })
    }

    /// Runs a script as one transaction, unless it opens its own.
    pub fn run(&self, sql: &str) -> Result<Reply, Refusal> {
        let mut reply = Reply::default();
        for message in self.runtime.block_on(self.client.simple_query(sql))? {
            match message {
                SimpleQueryMessage::Row(row) => {
                    let fields: Vec<&str> = (0..row.len()).map(|index| row.get(index).unwrap_or("NULL")).collect();
                    reply.rows.push(fields.join("|"));
                }
                SimpleQueryMessage::CommandComplete(count) => reply.counts.push(count),
                _ => {}
            }
        }
        Ok(reply)
    }

    fn outcome_of(&self, statement: &str) -> Outcome {
        self.run(BEGIN).unwrap();
        // The transaction never commits, so deferred constraints must be made to fire.
        let outcome = match self.run(&format!("{statement} SET CONSTRAINTS ALL IMMEDIATE")) {
            Err(refusal) => Outcome::Refused(refusal),
            Ok(Reply { rows: mut returned, counts }) => {
                if !statement.contains("ORDER BY") {
                    returned.sort();
                }
                returned.push(format!("count {}", counts[0]));
                Outcome::Done { returned, stored: self.stored() }
            }
        };
        self.run("ROLLBACK").unwrap();
        outcome
    }

    fn stored(&self) -> Vec<String> {
        // A lost table or column must count as a different outcome, and not as an error that a risky change may cause.
        let Ok(Reply { mut rows, .. }) = self.run("RESET SESSION AUTHORIZATION; EXECUTE read_back") else {
            return vec![UNREADABLE.to_owned()];
        };
        rows.sort();
        rows
    }
}

/// Runs each statement as the build's role, in a transaction that is rolled back.
pub fn outcomes(server: &Postgres, schema: &Schema, statements: &[String]) -> Vec<Outcome> {
    // The role cannot read back all that it changed. So it logs in only to show that it can, and with what settings,
    // and a superuser's session takes those settings and the role's identity.
    let settings = match Session::open(server, "shop_app") {
        Ok(login) => login.run(COPY_SETTINGS).unwrap().rows.concat(),
        Err(refusal) => return vec![Outcome::Refused(refusal); statements.len()],
    };
    let session = Session::open(server, "postgres").unwrap();
    session.run(&settings).unwrap();
    // If this fails, so does every EXECUTE, which `stored` reports.
    let _ = session.run(&format!("PREPARE read_back AS {}", schema.read_back()));
    statements.iter().map(|statement| session.outcome_of(statement)).collect()
}
