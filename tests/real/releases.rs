//! Two real applications, each at two released versions, go from first capture to rollback by the guide alone.

use std::fs;

use rustix::process::Signal;

use crate::lab::{Guide, Reader, Running, answers, eventually, free_port, provided};

const OLD: u32 = 1;
const NEW: u32 = 2;
const REVISIONS: &str =
    "python -c 'from alembic.script import ScriptDirectory; from jupyterhub.dbutil import ALEMBIC_DIR
print(*(it.revision for it in ScriptDirectory(ALEMBIC_DIR).walk_revisions()))'";

struct Team {
    reader: Reader,
    guide: Guide,
    application: &'static str,
    /// The path that answers 200 while the application is up.
    health: &'static str,
}

/// The application under `run`.
struct Replica {
    process: Running,
    address: String,
}

impl Team {
    fn new(application: &'static str, health: &'static str) -> Self {
        let reader = Reader::new();
        reader.run(&format!("cp -R {}/tests/releases/{application}/. .", env!("CARGO_MANIFEST_DIR"))).succeeded();
        Self { reader, guide: Guide::read(), application, health }
    }

    fn switch_to(&mut self, release: u32) {
        let environment = format!("{}-{}/bin", self.application, if release == OLD { "old" } else { "new" });
        self.reader.programs = provided("READYGATE_TEST_RELEASES").join(environment);
        self.reader.set("VERSION", release);
        if self.application == "jupyterhub" {
            self.reader.set("READYGATE_REVISIONS", self.reader.run(REVISIONS).succeeded());
        }
    }

    /// Production at the old release, and the guide's first two steps. It gives the server.
    fn capture_and_watch(&mut self) -> Running {
        self.switch_to(OLD);
        for block in ["DATABASE_URL=$OWNER_URL ./migrate", self.guide.capture, self.guide.explain, self.guide.auditor] {
            self.reader.run(block).succeeded();
        }
        self.reader.serve(&self.guide)
    }

    fn launch(&mut self) -> Replica {
        let port = free_port();
        self.reader.set("PORT", port);
        Replica { process: self.reader.start(self.guide.run), address: format!("127.0.0.1:{port}") }
    }

    #[track_caller]
    fn start(&mut self) -> Replica {
        let mut replica = self.launch();
        eventually("the application is up", || answers(&replica.address, self.health) || !replica.process.is_running());
        assert!(replica.process.is_running(), "{}", replica.process.stderr());
        replica
    }

    /// Stops a replica that must be up, and must never have been stopped since its gate first opened.
    #[track_caller]
    fn stop(&self, mut replica: Replica) {
        assert!(answers(&replica.address, self.health));
        replica.process.signal(Signal::TERM);
        let log = replica.process.finish().stderr;
        let (_, since_opening) = log.split_once("Z  ready  ").unwrap_or_else(|| panic!("{log}"));
        assert!(!since_opening.contains("Z  not ready  "), "{log}");
    }
}

#[test]
#[ignore = "needs scripts/test --releases"]
fn jupyterhub_is_warned_that_its_upgraded_schema_differs_from_a_new_one() {
    let mut team = Team::new("jupyterhub", "/hub/health");
    let _server = team.capture_and_watch();
    let old_hub = team.start();

    team.switch_to(NEW);
    team.reader.run(team.guide.capture).succeeded();
    let foretold = team.reader.run(team.guide.rehearse);
    assert!(!foretold.says(1, "app@2 is not ready at the end").stdout.contains("would close"), "{foretold:#?}");
    let checkout = team.reader.checkout.path().to_owned();
    fs::copy(checkout.join("contracts/app-2.toml"), checkout.join("unheeded.toml")).unwrap();
    team.reader.run(team.guide.also_copy).succeeded();
    team.reader.run(team.guide.rehearse).says(0, "no build would close");

    team.reader.run(team.guide.deploy).succeeded();
    let unheeded = team.reader.run("readygate check --json --database-url $OWNER_URL --contract unheeded.toml");
    assert_eq!(unheeded.code(), "schema_contract_invalid");
    for finding in unheeded.json()["findings"].as_array().unwrap() {
        foretold.says(1, finding["object"].as_str().unwrap());
    }
    team.stop(old_hub);
    let new_hub = team.start();
    team.stop(new_hub);

    // The database would do for the old hub, but the hub will not have it, as the guide says.
    team.switch_to(OLD);
    team.reader.run(team.guide.roll_back).succeeded();
    team.launch().process.finish().says(1, "Found database schema version");
    assert_eq!([OLD, NEW].map(|release| team.reader.closings(release)), [0, 0]);
}

#[test]
#[ignore = "needs scripts/test --releases"]
fn synapse_migrates_itself_under_run_and_rolls_back() {
    let mut team = Team::new("synapse", "/health");
    team.reader.set("READYGATE_HISTORY", "applied_schema_deltas:file");
    team.reader.set("READYGATE_ROWS", "public.schema_version");
    team.reader.set("READYGATE_MIGRATES", true);
    let _server = team.capture_and_watch();
    let old_server = team.start();

    team.switch_to(NEW);
    team.reader.run(team.guide.capture).succeeded();
    team.reader.run(team.guide.rehearse).says(0, "no build would close");
    team.stop(old_server);

    let [wait_for_contract, _, wait_until_ready] = Vec::from_iter(team.guide.deploy.lines()).try_into().unwrap();
    team.reader.run(wait_for_contract).succeeded();
    assert_eq!(team.reader.verdict(NEW).code(), "migration_history_invalid");
    let new_server = team.start();
    team.reader.run(wait_until_ready).succeeded();
    team.reader.production.wait_for("NOT EXISTS (SELECT FROM background_updates)");
    assert!(new_server.process.stderr().contains("may migrate it"));
    team.stop(new_server);

    team.switch_to(OLD);
    team.reader.run(team.guide.roll_back).succeeded();
    let old_server = team.start();
    team.stop(old_server);
    assert_eq!([OLD, NEW].map(|release| team.reader.closings(release)), [0, 0]);
}
