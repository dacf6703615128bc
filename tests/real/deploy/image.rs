//! The Dockerfile's steps, short of an engine to run them.

use std::{fs, path::Path, process::Command};

use tempfile::TempDir;

use super::{PROJECT, read};
use crate::lab::{ControlCore, Finished, Gate};

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_build_context_has_all_that_cargo_reads_and_the_builder_has_the_crates_rust() {
    let context = TempDir::new().unwrap();
    let ignore = read(".dockerignore");
    let mut copy = Command::new("cp");
    copy.args(["--recursive", "--parents"]).args(ignore.lines().filter_map(|line| line.strip_prefix('!')));
    Finished::of(copy.arg(context.path()).current_dir(PROJECT)).succeeded();

    let manifest = context.path().join("Cargo.toml");
    Finished::of(Command::new(env!("CARGO")).args(["tree", "--frozen", "--manifest-path"]).arg(manifest)).succeeded();
    let mut included = 0;
    for source in walkdir::WalkDir::new(context.path().join("src")).into_iter().map(Result::unwrap) {
        let is_built = source.path().extension().is_some_and(|extension| extension == "rs");
        let code = if is_built { fs::read_to_string(source.path()).unwrap() } else { continue };
        for file in code.split("include_str!(\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            assert!(source.path().with_file_name(file).exists(), "{file}, for {}", source.path().display());
            included += 1;
        }
    }
    assert!(included > 0);
    for needed in ["build.rs", "proto/readygate/v1/readiness.proto", "deploy/image/assemble"] {
        assert!(context.path().join(needed).exists(), "{needed}");
    }
    assert!(read("deploy/Dockerfile").contains(&format!("FROM rust:{}-", env!("CARGO_PKG_RUST_VERSION"))));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_images_file_system_is_enough_to_migrate_and_serve_as_its_user() {
    let root = TempDir::new().unwrap();
    let built = Path::new(env!("CARGO_BIN_EXE_readygate")).parent().unwrap();
    Finished::of(Command::new(format!("{PROJECT}/deploy/image/assemble")).arg(built).arg(root.path())).succeeded();
    // The engine supplies this file.
    fs::write(root.path().join("etc/hosts"), "127.0.0.1 database.test\n").unwrap();
    assert!(!root.path().join("bin").exists() && !root.path().join("usr/bin").exists());

    let dockerfile = read("deploy/Dockerfile");
    let last = |instruction: &str| dockerfile.lines().rev().find_map(|line| line.strip_prefix(instruction)).unwrap();
    let (user, group) = last("USER ").split_once(':').unwrap();
    assert_ne!(user.parse::<u32>().unwrap(), 0);
    let inside = |words: String| {
        let mut command = Command::new("/usr/bin/unshare");
        command.args(["--map-user", user, "--map-group", group, "--root"]).arg(root.path()).args(words.split(' '));
        command.env_clear().env("PATH", last("ENV PATH="));
        command
    };

    let core = ControlCore::empty();
    let url = |login: &str| format!("postgresql://{login}@database.test:{}/qinglong?sslmode=disable", core.server.port);
    Finished::of(inside(format!("readygate-migrate up --database-url {}", url("ql3_migration")))).succeeded();
    core.grant(2);
    let start = ["ENTRYPOINT ", "CMD "].map(|key| serde_json::from_str::<Vec<String>>(last(key)).unwrap()).concat();
    let mut serve = inside(start.join(" "));
    serve.env("READYGATE_DATABASE_URL", url("readygate")).env("READYGATE_CONTRACT", "control-core@2");
    Gate::of("control-core@2", serve).wait_for("ready");
}
