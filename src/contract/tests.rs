use proptest::{
    collection::{btree_map, btree_set, vec},
    option,
    prelude::*,
    sample::select,
    test_runner::RngSeed,
};

use super::{sql::table_name, *};
use crate::model::{
    Action, Attribute, Definition, HistoryTool, Object, ObjectKind, Objects, PartKind, Privilege, SecurableKind, Value,
    identifier,
};

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[a-z_]{1,6}", "[a-zA-Z订单é'\"\\\\ .=#\\[\\]{}\n\r\t\x1b\u{feff}]{1,10}"]
}

fn label() -> impl Strategy<Value = Label> {
    "[a-z0-9._+-]{1,8}".prop_map(|text| text.parse().unwrap())
}

fn qualified() -> impl Strategy<Value = String> {
    (text(), text()).prop_map(|(schema, name)| format!("{}.{}", identifier(&schema), identifier(&name)))
}

fn definition() -> impl Strategy<Value = Definition> {
    let value =
        prop_oneof![Just(Value::Flag(true)), text().prop_map(Value::Text), vec(text(), 1..3).prop_map(Value::List)];
    btree_map(select(vec![Attribute::Type, Attribute::Sql, Attribute::NotNull, Attribute::Roles]), value, 0..3)
        .prop_map(Definition::from)
}

fn objects() -> impl Strategy<Value = Objects> {
    let parts =
        btree_map(select(vec![PartKind::Column, PartKind::Policy]), btree_map(text(), definition(), 1..3), 0..2);
    let object = (definition(), parts).prop_map(|(definition, parts)| Object { definition, parts }.into());
    btree_map(select(vec![ObjectKind::Table, ObjectKind::TextSearchParser]), btree_map(qualified(), object, 1..3), 0..2)
}

fn history() -> impl Strategy<Value = History> {
    let migrations = btree_map(text(), (btree_set(text(), 0..3), any::<bool>()), 0..3);
    (qualified(), option::of(text()), option::of(text()), migrations).prop_map(
        |(table, column, baseline, migrations)| History {
            tool: if column.is_some() { HistoryTool::Custom } else { HistoryTool::GolangMigrate },
            table: table_name(&table).unwrap(),
            column,
            stream: None,
            dialect: None,
            baseline,
            earlier: None,
            migrations: migrations
                .into_iter()
                .rev()
                .map(|(id, (checksums, optional))| Migration { id, checksums, optional })
                .collect(),
        },
    )
}

fn alternative() -> impl Strategy<Value = Alternative> {
    (text(), option::of(text()), option::of(definition())).prop_map(|(item, named, may_be)| Alternative {
        item: ItemLabel(item),
        named: named.map(ItemLabel),
        may_be,
    })
}

fn served() -> impl Strategy<Value = Served> {
    (text(), text(), btree_set(text(), 0..2)).prop_map(|(contract, digest, accepted)| Served {
        contract,
        digest,
        accepted,
    })
}

fn capability() -> impl Strategy<Value = Capability> {
    (qualified(), any::<i64>(), text(), btree_map(text(), any::<Option<i64>>(), 0..3)).prop_map(
        |(table, version, migration, json)| Capability {
            table: table_name(&table).unwrap(),
            version,
            migration,
            capabilities: serde_json::json!(json),
        },
    )
}

fn privileges() -> impl Strategy<Value = Privileges> {
    let held = btree_map(select(vec![Action::Select, Action::AlterSystem]), any::<bool>(), 1..3)
        .prop_map(|held| held.into_iter().map(|(action, grantable)| Privilege { action, grantable }).collect());
    btree_map(
        select(vec![SecurableKind::Table, SecurableKind::ForeignServer]),
        btree_map(qualified(), held, 1..3),
        0..2,
    )
}

fn profile() -> impl Strategy<Value = Profile> {
    let one = || {
        let exceptions = btree_set(select(vec![Exception::Ownership, Exception::Bypassrls]), 0..2);
        (text(), exceptions, privileges(), privileges(), std::array::from_fn(|_| btree_set(text(), 0..2))).prop_map(
            |(role, exceptions, privileges, needs, [search_path, namesakes, bypasses, unpublishable])| Profile {
                role,
                exceptions,
                privileges,
                needs,
                search_path,
                namesakes,
                bypasses,
                unpublishable,
                switches_to: Vec::new(),
            },
        )
    };
    (one(), vec(one(), 0..3)).prop_map(|(login, switches_to)| Profile { switches_to, ..login })
}

/// A contract with nothing but what format 2 adds.
fn dependencies() -> impl Strategy<Value = Contract> {
    let rights = (any::<bool>(), privileges(), btree_map(qualified(), btree_set(text(), 0..2), 0..2))
        .prop_map(|(every_table, privileges, policies)| OwnerRights { every_table, privileges, policies });
    let partitions = (any::<bool>(), any::<bool>(), btree_map(qualified(), btree_set(definition(), 1..3), 0..2))
        .prop_map(|(default, gaps, triggers)| Partitions { default, gaps, triggers });
    (
        btree_set(select(vec![Exactness::History, Exactness::Role]), 0..2),
        (option::of(16..20_u32), option::of(text()), btree_set(text(), 0..2), btree_map(text(), text(), 0..2)),
        objects(),
        btree_map(Just(ObjectKind::View), btree_map(qualified(), rights, 1..3), 0..2),
        btree_map(qualified(), partitions, 0..2),
    )
        .prop_map(|(exact, (max, encoding, closes, extensions), dependencies, owners, partitions)| Contract {
            exact: Some(exact),
            postgresql: Majors { min: 16, max },
            encoding,
            closes,
            extensions,
            dependencies,
            owners,
            partitions,
            ..of_format_2("")
        })
}

/// The contract `a@1` of the schema `s`, with no exact check, and this TOML after its first lines.
pub(super) fn of_format_2(rest: &str) -> Contract {
    let head = "format = 2\nname = 'a'\nversion = '1'\npostgresql = { min = 16 }\nschemas = ['s']\nexact = []";
    let sections: toml::Table = rest.parse().unwrap();
    let profiles = Vec::from_iter(sections.get("profiles").into_iter().flat_map(|it| it.as_table().unwrap().keys()));
    format!("{head}\n{rest}\n[end]\nprofiles = {profiles:?}").parse().unwrap()
}

fn contract() -> impl Strategy<Value = Contract> {
    (
        label(),
        label(),
        btree_set(text(), 1..3),
        option::of(history()),
        option::of(capability()),
        objects(),
        btree_map(label(), profile(), 0..3),
        btree_set(text(), 0..2),
        btree_set(served(), 0..2),
        btree_map(qualified(), btree_set(definition(), 1..3), 0..2),
        btree_set(alternative(), 0..3).prop_map(Alternatives),
        dependencies(),
    )
        .prop_map(
            |(
                name,
                version,
                schemas,
                history,
                capability,
                objects,
                profiles,
                ignore,
                serves,
                each_partition,
                alternatives,
                dependencies,
            )| Contract {
                ignore,
                serves,
                each_partition,
                alternatives,
                name,
                version,
                schemas,
                history,
                capability,
                objects,
                profiles,
                ..dependencies
            },
        )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(39), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_however_it_is_saved(contract in contract()) {
        let written = contract.to_string();
        let from_windows = format!("\u{feff}{}", written.replace('\n', " # a remark\r\n"));
        let reordered = toml::to_string_pretty(&toml::from_str::<toml::Table>(&written).unwrap()).unwrap();
        for text in [written, from_windows, reordered] {
            let read: Contract = text.parse().unwrap();
            prop_assert_eq!(read.digest(), contract.digest());
            prop_assert_eq!(&read, &contract);
        }
    }

    #[test]
    fn the_scope_is_found_without_parsing_the_objects(contract in contract()) {
        let spoilt = contract.to_string().replace("\n[objects.", "\n[objects.\nnot TOML\n[objects.");
        for text in [format!("\u{feff}{}", spoilt.replace('\n', " # a remark\r\n")), spoilt] {
            prop_assert_eq!(scope_in(&text), Some(scope_of([&contract])));
        }
    }

    #[test]
    fn other_content_has_another_digest(contract in contract(), objects in objects(), history in option::of(history())) {
        for changed in [Contract { objects, ..contract.clone() }, Contract { history, ..contract.clone() }] {
            prop_assert_eq!(changed.digest() == contract.digest(), changed == contract);
        }
    }
}

#[test]
fn a_file_of_format_2_that_is_cut_off_anywhere_or_has_lost_a_profile_is_refused() {
    let whole = of_format_2("[objects.table.'s.t']\n[profiles.runtime]\nrole = 'app'").to_string();
    for length in 0..whole.trim_end().len() {
        assert!(whole[..length].parse::<Contract>().is_err(), "{}", &whole[..length]);
    }
    let fault = |text: &str| text.parse::<Contract>().unwrap_err().message;
    let (before_profiles, end) = (&whole[..whole.find("[profiles").unwrap()], &whole[whole.find("[end]").unwrap()..]);
    assert!(fault(before_profiles).contains("cut short"));
    assert!(fault(&format!("{before_profiles}{end}")).contains("the profile runtime must be"));
}

/// Replicas pin digests, so these must be the same in every release.
#[test]
fn the_bundled_contracts_keep_their_digests() {
    let digests = BUNDLED.map(|(_, text)| text.parse::<Contract>().unwrap().digest());
    assert_eq!(
        digests,
        [
            "15d3995a2211331c1ece9c6be2354457b748d5e8c98e0e45c3bf2589b4494c35",
            "6c73040ca580bd567dff9a111ad3017c4846e7818f477e8380c9f0f102f6b538"
        ]
    );
}

#[test]
fn each_mistake_is_reported_at_its_line() {
    let text = bundled("control-core@2").unwrap();
    for (right, wrong, message) in [
        ("format = 1", "format = 3\nnovelty = true", "reads formats 1 to 2, not 3"),
        ("format = 1", "format = 2", "needs `exact`"),
        ("format = 1", "format = 1\nexact = []", "`exact` needs format 2"),
        ("version = \"2\"", "version = 2", "expected a string"),
        ("schemas = [\"ql3\"]", "schemas = []", "at least one schema"),
        ("min = 16", "min = 19", "greater than"),
        ("stream =", "steam =", "unknown field `steam`"),
        ("[history]", "[history]\ncolumn = 'id'", "goes with the tool `custom`"),
        ("[objects.table.", "[objects.tabel.", "unknown variant `tabel`"),
        ("column.id =", "colum.id =", "unknown key `colum`"),
        ("not_null = true", "not_null = 1", "expected true, a string or a list"),
        ("[\"USAGE\"]", "[\"USE\"]", "unknown privilege `USE`"),
        ("capabilities = '{", "capabilities = '{{", "not JSON"),
        ("[capability]", "<<<<<<< HEAD", "key"),
    ] {
        let error = text.replacen(right, wrong, 1).parse::<Contract>().unwrap_err();
        assert_eq!(error.line, 1 + text.lines().position(|line| line.contains(right)).unwrap(), "{error}");
        assert!(error.message.contains(message), "{error}");
    }
}
