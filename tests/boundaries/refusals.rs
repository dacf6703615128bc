//! Each test spoils a copy of this checkout, and expects the audit to say how.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod audit;
mod checkout;
mod mentions;
mod policy;
mod uses;

use std::{collections::BTreeSet, fs, path::Path};

use tempfile::TempDir;

use crate::{
    audit::{Kind, Kind::*, audit},
    policy::Policy,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const POLICY: &str = "boundaries.toml";
const READER: &str = "src/inventory/reader.rs";
const SERVE: &str = "src/bin/readygate/serve/mod.rs";
const RELOADER: &str = "src/bin/readygate/serve/reloader.rs";

struct Checkout(TempDir);

impl Checkout {
    fn new() -> Self {
        let copy = Self(TempDir::new().unwrap());
        for file in checkout::files(Path::new(ROOT)).unwrap() {
            copy.write(&file, fs::read(Path::new(ROOT).join(&file)).unwrap());
        }
        copy
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap_or_default()
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Adds to a file, which need not exist.
    fn with(self, file: &str, text: &str) -> Self {
        self.write(file, format!("{}\n{text}\n", self.read(file)));
        self
    }

    fn replacing(self, file: &str, old: &str, new: &str) -> Self {
        assert!(self.read(file).contains(old), "{file} has no {old}");
        self.write(file, self.read(file).replacen(old, new, 1));
        self
    }

    fn allowing(self, authority: &str, file: &str) -> Self {
        let header = format!("[authorities.{authority}.allowed]");
        self.replacing(POLICY, &header, &format!("{header}\n{file:?} = \"it is handy\""))
    }

    /// Asserts that these are all the findings, and gives their details.
    #[track_caller]
    fn finds(&self, expected: &[(Kind, &str)]) -> String {
        let report = audit(self.0.path()).unwrap();
        let found: BTreeSet<_> = report.findings.iter().map(|finding| (finding.kind, &*finding.subject)).collect();
        let source = expected.first().map(|(_, file)| self.read(file)).unwrap_or_default();
        assert_eq!(found, expected.iter().copied().collect(), "{report:#?}\n{:?}", source.lines().last());
        assert_eq!(report.compatible, expected.is_empty());
        report.findings.into_iter().map(|finding| finding.detail + "\n").collect()
    }
}

#[test]
fn an_unspoiled_copy_passes_though_comments_and_strings_name_the_driver() {
    let harmless = "// use tokio_postgres::Client;\n/// [`crate::server`]\nconst A: &str = \"tokio_postgres::Client\";";
    Checkout::new().with(READER, harmless).finds(&[]);
}

#[test]
fn a_new_file_beside_an_allowed_one_needs_its_own_allowance() {
    for (authority, file, source) in [
        ("driver", "src/postgres/extra.rs", "use tokio_postgres::Client;"),
        ("protobuf", "src/server/extra.rs", "use crate::wire::v1;"),
        ("inventory", "src/inventory/extra.rs", "use super::reader::Reader;"),
        ("migrator", "src/bin/readygate-migrate/extra.rs", "use crate::runner::Runner;"),
    ] {
        let copy = Checkout::new().with(file, source);
        copy.finds(&[(UnreviewedEdge, file)]);
        copy.allowing(authority, file).finds(&[]);
    }
}

#[test]
fn a_wildcard_or_a_folder_grants_nothing() {
    for pattern in ["src/postgres/*.rs", "src/postgres"] {
        let copy = Checkout::new().with("src/postgres/extra.rs", "use bb8::Pool;").allowing("driver", pattern);
        copy.finds(&[(UnreviewedEdge, "src/postgres/extra.rs"), (StaleAllowance, pattern)]);
    }
}

#[test]
fn every_way_to_write_a_path_counts() {
    let copy = Checkout::new();
    for source in [
        "use ::tokio_postgres::Client;",
        "extern crate tokio_postgres as pg;",
        "use crate::{model::Oid, postgres::{Address, Session as Harmless}};",
        "use super::super::postgres::Session;",
        "mod inner { use super::super::super::postgres::Session; }",
        "use crate::postgres::{self as db}; fn f(_: db::Session) {}",
        "use crate as all; fn f(_: all::postgres::r#Session) {}",
        "use crate::postgres::*; fn f(_: Session) {}",
        "fn f() { use crate::postgres::Session; }",
        "fn f(_: Vec<Option<crate::postgres::Session>>) {}",
        "fn f() { <crate::postgres::Session as Default>::default(); }",
        "fn f() { tokio::join!(a, async { crate::postgres::Session::open(a).await }); }",
        "fn f() { vec![tokio_postgres::connect::<T>]; }",
        "macro_rules! m { () => { use $crate::{postgres::{Address, Session}}; } }",
        "#[derive(tokio_postgres::types::FromSql)] struct S;",
        "#[serde(from = \"crate::postgres::Session\")] struct S;",
        "#[cfg(test)] mod tests { use bb8_postgres::*; }",
    ] {
        copy.write("src/monitor/extra.rs", source);
        copy.finds(&[(Leak, "src/monitor/extra.rs")]);
    }
}

#[test]
fn a_re_export_does_not_launder_an_authority() {
    for export in [
        "pub use tokio_postgres::Client as Plain;",
        "pub type Plain = Box<Session>;",
        "pub use connect::session::*;",
        "mod inner { pub use bb8::Pool as Hidden; } pub use inner::Hidden as Plain;",
    ] {
        let copy = Checkout::new().with("src/postgres/mod.rs", export).with(READER, "use crate::postgres::Plain;");
        let report = audit(copy.0.path()).unwrap();
        assert!(report.findings.iter().any(|it| (it.kind, &*it.subject) == (Leak, READER)), "{export}: {report:#?}");
    }
}

#[test]
fn a_reader_that_wraps_a_writer_is_a_leak_whatever_is_allowed() {
    let holds_a_session = Checkout::new().with(READER, "pub struct Wrapper(crate::postgres::Session);");
    holds_a_session.finds(&[(Leak, READER)]);
    holds_a_session.allowing("driver", READER).finds(&[(Leak, READER)]);

    let wrapper = "#[path = \"../bin/readygate-migrate/runner.rs\"] mod runner; pub struct Wrapper(runner::Runner);";
    let holds_the_runner = Checkout::new().with(READER, wrapper).allowing("migrator", READER);
    let details = holds_the_runner.finds(&[(Leak, READER), (UnreviewedEdge, READER)]);
    assert!(details.contains("the authority migrator: src/inventory/reader.rs -> src/bin/readygate-migrate/runner.rs"));
}

#[test]
fn including_the_migrators_files_is_a_leak() {
    let (copy, file) = (Checkout::new(), "src/bin/readygate/extra.rs");
    for source in [
        r#"const DDL: &str = include_str!("../readygate-migrate/control-core/ledger.sql");"#,
        r#"fn f() { print!("{:?}", std::include_bytes!("./../readygate-migrate/control-core/ledger.sql")); }"#,
        r#"const DDL: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/readygate-migrate/stream.rs"));"#,
        r#"macro_rules! m { ($id:literal) => { include_str!(concat!("../readygate-migrate/control-core/", $id)) } }"#,
        r#"include!("../readygate-migrate/stream.rs");"#,
        r#"#[cfg_attr(unix, path = "../readygate-migrate/stream.rs")] mod stream;"#,
        r#"m! { #[path = "../readygate-migrate/stream.rs"] mod stream; }"#,
    ] {
        copy.write(file, source);
        assert!(copy.finds(&[(Leak, file), (UnreviewedEdge, file)]).contains("the authority migrator"), "{source}");
    }
}

#[test]
fn an_include_that_cannot_be_followed_is_unreviewed() {
    for source in ["macro_rules! m { ($file:literal) => { include_str!($file) } }", "include!(\"item.rs\");"] {
        Checkout::new().with(READER, source).finds(&[(UnreviewedEdge, READER)]);
    }
}

#[test]
fn serve_cannot_reach_what_writes_a_rehearsals_copy() {
    for source in ["use readygate::rehearsal::Rehearsal;", "use crate::rehearse::Supervised;"] {
        let details = Checkout::new().with(SERVE, source).finds(&[(Leak, SERVE)]);
        assert!(details.contains("the authority rehearsal"), "{details}");
    }
}

#[test]
fn serve_cannot_reach_the_inventory_by_any_chain() {
    for source in ["use readygate::inventory::open;", "use crate::inventory::Inventory;"] {
        Checkout::new().with(SERVE, source).allowing("inventory", SERVE).finds(&[(Leak, SERVE)]);
    }
    let arguments = "src/bin/readygate/arguments.rs";
    let details = Checkout::new().with(arguments, "use crate::Command;").finds(&[
        (Leak, SERVE),
        (Leak, RELOADER),
        (Circle, arguments),
    ]);
    assert!(
        details.contains("arguments.rs -> src/bin/readygate/main.rs -> src/bin/readygate/inventory.rs"),
        "{details}"
    );
    let http = "src/server/http.rs";
    Checkout::new().with(http, "use crate::inventory::open;").finds(&[
        (Leak, http),
        (UnreviewedEdge, http),
        (Leak, SERVE),
    ]);
}

#[test]
fn an_import_against_the_order_is_told_from_one_across_it() {
    let (role, gate) = ("src/audit/reach.rs", "src/client/gate.rs");
    Checkout::new().with(role, "use crate::monitor::Status;").finds(&[(ReverseEdge, role)]);
    Checkout::new().with(gate, "use crate::contract::Contract;").finds(&[(UnreviewedEdge, gate)]);
}

#[test]
fn files_that_import_each_other_are_a_circle_even_through_a_re_export() {
    let (item, object) = ("src/model/item.rs", "src/model/object.rs");
    for source in ["use super::item::Item;", "use crate::model::Item;", "type Both = super::OwnedItem;"] {
        let details = Checkout::new().with(object, source).finds(&[(Circle, item)]);
        assert!(details.contains(&format!("{item} -> {object} -> {item}")), "{details}");
    }
}

#[test]
fn what_nothing_uses_is_stale() {
    Checkout::new().allowing("driver", "src/postgres/journal.rs").finds(&[(StaleAllowance, "src/postgres/journal.rs")]);
    for (old, new, stale) in [
        (r#""secrets", "wire"]"#, r#""secrets", "wire", "contract"]"#, "client"),
        ("build = [", r#"build = ["cc", "#, "build cc"),
        (r#"readygate/serve"]"#, r#"readygate/renamed.rs"]"#, "src/bin/readygate/renamed.rs"),
    ] {
        Checkout::new().replacing(POLICY, old, new).finds(&[(StaleAllowance, stale)]);
    }
}

#[test]
fn a_new_package_dependency_program_or_area_is_unreviewed() {
    for (file, text, kind, subject) in [
        ("ports/Cargo.toml", "[package]\nname = \"ports\"", UnreviewedPackage, "ports/Cargo.toml"),
        ("Cargo.toml", "[dependencies.ureq]\nversion = \"3\"", UnreviewedDependency, "normal ureq"),
        ("Cargo.toml", "[target.'cfg(unix)'.build-dependencies]\ncc = \"1\"", UnreviewedDependency, "build cc"),
        (
            "Cargo.toml",
            "[dependencies.db]\npackage = \"bb8\"\nversion = \"0.8\"",
            UnreviewedDependency,
            "normal bb8 as db",
        ),
        ("Cargo.toml", "[[bin]]\nname = \"repair\"\npath = \"tools/repair.rs\"", UnreviewedFile, "tools/repair.rs"),
        ("src/shared.rs", "", UnreviewedFile, "src/shared.rs"),
    ] {
        Checkout::new().with(file, text).finds(&[(kind, subject)]);
    }
}

#[test]
fn a_policy_with_a_cycle_or_without_a_reason_is_an_error() {
    for (old, new, complaint) in [
        (r#"src/model"], above = []"#, r#"src/model"], above = ["audit"]"#, "is in a cycle"),
        ("\"logs in\"", "\"\"", "is allowed for no reason"),
    ] {
        let error = audit(Checkout::new().replacing(POLICY, old, new).0.path()).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn the_architecture_page_shows_the_policys_graph_and_authorities() {
    let (policy, page) = (Policy::read(Path::new(ROOT)).unwrap(), include_str!("../../docs/architecture.md"));
    let drawn: BTreeSet<_> = page.lines().filter_map(|line| line.trim().split_once(" --> ")).collect();
    let edges = policy.areas.iter().flat_map(|(from, area)| area.above.iter().map(move |to| (&**from, &**to)));
    assert_eq!(drawn, edges.collect());
    for (name, authority) in &policy.authorities {
        let within: Vec<String> = authority.only_within.0.iter().map(|place| format!("`{place}`")).collect();
        let row = page.lines().find(|line| line.starts_with(&format!("| `{name}` |"))).unwrap_or_default();
        assert!(row.ends_with(&format!("| {} |", within.join(", "))), "{name}: {row}");
    }
}

#[test]
fn every_file_that_the_architecture_page_follows_a_grant_through_exists() {
    let page = include_str!("../../docs/architecture.md");
    let story = page.split("\n## ").find(|section| section.starts_with("One GRANT")).unwrap();
    let files: Vec<&str> = story.split('`').filter(|word| word.ends_with(".rs") || word.ends_with(".sql")).collect();
    assert!(files.len() > 30, "{files:?}");
    for file in files {
        assert!(Path::new(ROOT).join("src").join(file).is_file(), "{file}");
    }
}
