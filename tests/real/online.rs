//! Alembic and Django run the textbook online migrations, and the old build stays open with no preparation: the server
//! has the old build's contract and no other.

use std::{process::Command, time::Duration};

use crate::lab::{Finished, Gate, Postgres, Running, provided, readygate};

const PROJECTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/online");

/// An update of the row that was there before the deploy.
const UPDATE_OLD_ROW: &str = "UPDATE book SET title = 'Persuasion' WHERE id = 1 RETURNING title";

#[derive(Clone, Copy)]
enum Tool {
    Alembic,
    Django,
}

impl Tool {
    /// The command that migrates as far as this migration of `tests/online`.
    fn migrate(self, server: &Postgres, target: &str) -> Command {
        let (program, folder, arguments) = match self {
            Self::Alembic => ("alembic", "alembic", "upgrade"),
            Self::Django => ("django-admin", "django", "migrate --pythonpath . --settings settings library"),
        };
        let mut command = Command::new(provided("READYGATE_TEST_APPLICATIONS").join(program));
        command.args(arguments.split(' ')).arg(target).current_dir(format!("{PROJECTS}/{folder}"));
        command.env_clear().envs([
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &server.port.to_string()),
            ("PGUSER", "owner"),
            ("PGDATABASE", server.database),
        ]);
        command
    }

    /// The tool's name in a contract.
    fn name(self) -> &'static str {
        match self {
            Self::Alembic => "alembic",
            Self::Django => "django",
        }
    }
}

/// A database with one book in it, and a server that watches it for the old build.
struct Deploy {
    gate: Gate,
    server: Postgres,
    tool: Tool,
}

impl Deploy {
    /// The old build is the one whose last migration is `head`.
    fn after(tool: Tool, head: &str) -> Self {
        let mut server = Postgres::new();
        server.admin("CREATE ROLE owner LOGIN; CREATE DATABASE library OWNER owner");
        server.database = "library";
        Finished::of(tool.migrate(&server, head)).succeeded();
        server.sql("INSERT INTO book (title) VALUES ('Sanditon')");

        let grant = |arguments: &str| server.sql(&Finished::of(readygate(&format!("grants {arguments}"))).succeeded());
        let contract = server.path("library.toml").display().to_string();
        grant("--bootstrap --schema public --role runtime=app");
        Finished::of(readygate(&format!(
            "capture --database-url {} --name library --version 1 --schema public --role runtime=app \
             --output {contract}",
            server.url("owner")
        )))
        .says(0, tool.name());
        grant(&format!("--contract {contract} --auditor auditor"));

        let gate = Gate::serve("library@1", &format!("--database-url {} --contract {contract}", server.url("auditor")));
        // The server must see the old build's own Alembic head, or it could not tell that the next is ahead.
        gate.wait_for("ready");
        Self { gate, server, tool }
    }

    fn as_old_build(&self, script: &str) -> Finished {
        self.server.try_sql("app", self.server.database, script)
    }

    /// Asserts that the old build can insert a row and update it, and that the server has seen this state and has
    /// never closed.
    #[track_caller]
    fn assert_old_build_is_served(&self) {
        let written = self.as_old_build(
            "INSERT INTO book (title) VALUES ('Emma') RETURNING id \\gset
             UPDATE book SET shelf = 7 WHERE id = :id RETURNING title, shelf",
        );
        assert_eq!(written.succeeded(), "Emma|7\n");
        self.gate.assert_never_closes_within(Duration::ZERO);
    }

    /// The same, and that it can update a row from before the deploy.
    #[track_caller]
    fn assert_old_build_is_unharmed(&self) {
        assert_eq!(self.as_old_build(UPDATE_OLD_ROW).succeeded(), "Persuasion\n");
        self.assert_old_build_is_served();
    }

    #[track_caller]
    fn migrate(&self, migration: &str) {
        Finished::of(self.tool.migrate(&self.server, migration)).succeeded();
    }

    /// Applies one migration, after which the query must give this answer.
    #[track_caller]
    fn step(&self, migration: &str, query: &str, answer: &str) {
        self.migrate(migration);
        assert_eq!(self.server.sql(query), answer, "after {migration}");
        self.assert_old_build_is_unharmed();
    }

    /// Applies a migration that builds an index concurrently, with a pause while it is half built.
    #[track_caller]
    fn build_index(&self, migration: &str, index: &str) {
        // A snapshot with no locks holds up nothing but the build's last phase.
        let mut snapshot = self.server.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        let mut migration = Running::of(self.tool.migrate(&self.server, migration));
        self.server
            .wait_for("EXISTS (SELECT FROM pg_stat_progress_create_index WHERE phase = 'waiting for old snapshots')");
        assert_eq!(self.server.sql(&validity_of(index)), "f");
        self.assert_old_build_is_unharmed();

        snapshot.finish().succeeded();
        migration.finish().succeeded();
        assert_eq!(self.server.sql(&validity_of(index)), "t");
        self.assert_old_build_is_unharmed();
    }

    /// Applies a migration that drops an index concurrently, with a pause while it is half dropped.
    #[track_caller]
    fn drop_index(&self, migration: &str, index: &str) {
        // PostgreSQL marks the index invalid, and then waits for whoever may still be reading it.
        let mut reader = self.server.hold("LOCK book IN ACCESS SHARE MODE");
        let mut migration = Running::of(self.tool.migrate(&self.server, migration));
        self.server.wait_for(&format!("NOT ({})", validity_of(index)));
        self.assert_old_build_is_unharmed();

        reader.finish().succeeded();
        migration.finish().succeeded();
        assert_eq!(self.server.sql(&validity_of(index)), "");
        self.assert_old_build_is_unharmed();
    }
}

/// A query that says whether the index is valid, and gives no row if there is none.
fn validity_of(index: &str) -> String {
    format!("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('{index}')")
}

fn builds_an_index_concurrently(tool: Tool) {
    Deploy::after(tool, "0001_initial").build_index("0002_title_index", "book_title");
}

fn makes_a_new_column_not_null(tool: Tool) {
    let column = "SELECT is_nullable, column_default FROM information_schema.columns
                  WHERE table_name = 'book' AND column_name = 'copies'";
    let check = "SELECT convalidated FROM pg_constraint WHERE conname = 'book_has_copies'";
    let deploy = Deploy::after(tool, "0002_title_index");
    deploy.step("0003_add_copies", column, "YES|");
    deploy.step("0004_set_default", column, "YES|1");

    // A NOT VALID check applies to every row that is updated, so until the backfill PostgreSQL refuses to update a row
    // from before the default. That error is loud, and closing would only make every statement fail.
    deploy.migrate("0005_add_check");
    assert_eq!(deploy.server.sql(check), "f");
    deploy.as_old_build(UPDATE_OLD_ROW).says(3, "violates check constraint \"book_has_copies\"");
    deploy.assert_old_build_is_served();

    deploy.step("0006_backfill_copies", "SELECT count(*) FROM book WHERE copies IS NULL", "0");
    deploy.step("0007_validate_check", check, "t");
    deploy.step("0008_set_not_null", column, "NO|1");
    deploy.step("0009_drop_check", check, "");
}

fn backfills_with_a_passing_index(tool: Tool) {
    let deploy = Deploy::after(tool, "0009_drop_check");
    deploy.build_index("0010_unshelved_index", "book_unshelved");
    deploy.step("0011_backfill_shelf", "SELECT shelf FROM book WHERE id = 1", "0");
    deploy.drop_index("0012_drop_index", "book_unshelved");
}

#[test]
fn the_old_build_stays_open_while_alembic_builds_an_index_concurrently() {
    builds_an_index_concurrently(Tool::Alembic);
}

#[test]
fn the_old_build_stays_open_while_alembic_makes_a_new_column_not_null() {
    makes_a_new_column_not_null(Tool::Alembic);
}

#[test]
fn the_old_build_stays_open_while_alembic_backfills_with_a_passing_index() {
    backfills_with_a_passing_index(Tool::Alembic);
}

#[test]
fn the_old_build_stays_open_while_django_builds_an_index_concurrently() {
    builds_an_index_concurrently(Tool::Django);
}

#[test]
fn the_old_build_stays_open_while_django_makes_a_new_column_not_null() {
    makes_a_new_column_not_null(Tool::Django);
}

#[test]
fn the_old_build_stays_open_while_django_backfills_with_a_passing_index() {
    backfills_with_a_passing_index(Tool::Django);
}
