//! `runner TOOL up|down|fake`: runs ./migrations on DATABASE_URL with a Rust tool's library.

use diesel::Connection as _;
use diesel_migrations::{FileBasedMigrations, MigrationHarness};
use sqlx::Connection as _;

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

fn main() -> Outcome {
    let url = std::env::var("DATABASE_URL")?;
    let args: Vec<String> = std::env::args().collect();
    match args[1].as_str() {
        "diesel" => run_diesel(&url, &args[2]),
        "refinery" => run_refinery(&url, &args[2]),
        _ => tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run_sqlx(&url, &args[2])),
    }
}

fn run_diesel(url: &str, action: &str) -> Outcome {
    let mut db = diesel::PgConnection::establish(url)?;
    let migrations = FileBasedMigrations::from_path("migrations")?;
    match action {
        "down" => db.revert_last_migration(migrations).map(drop),
        _ => db.run_pending_migrations(migrations).map(drop),
    }
}

fn run_refinery(url: &str, action: &str) -> Outcome {
    let mut db = postgres::Client::connect(url, postgres::NoTls)?;
    let target = if action == "fake" { refinery::Target::Fake } else { refinery::Target::Latest };
    refinery::Runner::new(&refinery::load_sql_migrations("migrations")?).set_target(target).run(&mut db)?;
    Ok(())
}

async fn run_sqlx(url: &str, action: &str) -> Outcome {
    let mut db = sqlx::PgConnection::connect(url).await?;
    let migrator = sqlx::migrate::Migrator::new(std::path::Path::new("migrations")).await?;
    match action {
        "down" => migrator.undo(&mut db, 2).await?,
        "fake" => migrator.skip(&mut db, None).await?,
        _ => migrator.run(&mut db).await?,
    }
    Ok(())
}
