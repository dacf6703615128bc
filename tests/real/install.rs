//! The binaries as a user gets them, built away from the checkout.

use std::{path::Path, process::Command};

use crate::lab::{ControlCore, Finished, Gate};

fn run(program: impl AsRef<Path>, folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

#[test]
#[ignore = "needs scripts/test --install"]
fn cargo_install_from_the_packed_crate_and_from_git_gives_binaries_that_do_the_main_job() {
    let (checkout, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), env!("CARGO_TARGET_TMPDIR"));
    let home = tempfile::tempdir().unwrap();
    let (home, package) = (home.path(), concat!("readygate-", env!("CARGO_PKG_VERSION")));
    let pack = format!("package --locked --no-verify --allow-dirty --target-dir {scratch}");
    Finished::of(run("cargo", checkout, &pack)).succeeded();
    Finished::of(run("tar", home, &format!("--extract --touch --file {scratch}/package/{package}.crate"))).succeeded();

    for (root, source) in
        [("packed", format!("--path {package}")), ("git", format!("--git file://{} readygate", checkout.display()))]
    {
        let install = format!("install --locked --debug --target-dir {scratch}/installed --root {root} {source}");
        Finished::of(run("cargo", home, &install)).succeeded();
        let installed = |name: &str, arguments: &str| run(home.join(root).join("bin").join(name), home, arguments);

        let ControlCore { server } = &ControlCore::empty();
        Finished::of(installed("readygate-migrate", &format!("up --database-url {}", server.url("ql3_migration"))))
            .succeeded();
        server.sql(
            &Finished::of(installed("readygate", "grants --contract control-core@2 --auditor readygate")).succeeded(),
        );
        let serve = format!("serve --database-url {} --contract control-core@2", server.url("readygate"));
        let gate = Gate::of("control-core@2", installed("readygate", &serve));
        gate.wait_for("ready");
        assert_eq!(gate.text("/page.js").0, 200);
        server.sql("GRANT DELETE ON ql3.runs TO ql3_runtime");
        gate.wait_for("runtime_role_invalid");
        Finished::of(installed("readygate", &format!("explain --server {}", gate.grpc)))
            .says(1, "DELETE on table ql3.runs");
    }
}
