//! SQL that fills QingLong's inventory. It shares no code with the reader, so that each checks the other's digests.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// Makes the four tables, and the schema `ql3` if need be.
pub const TABLES: &str = include_str!("../data/inventory.sql");

/// The SQL that installs version 1.2.3 of a package, and leaves it active.
pub fn install(project: &str, package: &str) -> String {
    install_record(&record(project, package))
}

/// The SQL that quarantines what [`install`] installed.
pub fn quarantine(project: &str, package: &str) -> String {
    let event = event(&record(project, package));
    quarantine_with(&event, &event, &receipt(&event))
}

/// A digest that stands for something outside the inventory.
pub fn digest_of(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

pub fn record(project: &str, package: &str) -> Value {
    let digest = |what: &str| digest_of(&format!("{what} of {package} in {project}"));
    let mut record = json!({
        "schema": "qinglong/plugin-package-install@v1",
        "installationId": format!("install-{}", &digest("installation")[..16]),
        "projectId": project,
        "packageName": package,
        "packageVersion": "1.2.3",
        "operation": "install",
        "lockDigest": digest("lock"),
        "targetGeneration": 1,
        "previousActiveLockDigest": null,
        "activeLockDigest": digest("lock"),
        "state": "active",
        "version": 4,
        "lastMutationId": "activate-1",
        "lastMutationDigest": digest("mutation"),
        "stageReceipt": {
            "stageRef": "stage:1",
            "artifactDigest": digest("artifact"),
            "manifestDigest": digest("manifest"),
            "contentDigest": digest("content"),
            "evidenceDigest": digest("evidence"),
            "stagedAtMs": 1_785_000_001_000_u64,
        },
        "activationReceipt": {
            "activationRef": "activation:1",
            "intentDigest": digest("intent"),
            "generation": 1,
            "contentDigest": digest("content"),
            "activatedAtMs": 1_785_000_002_000_u64,
        },
        "failure": null,
        "createdAtMs": 1_785_000_000_000_u64,
        "updatedAtMs": 1_785_000_002_000_u64,
    });
    seal_sorted(&mut record["stageReceipt"], "receiptDigest");
    seal_sorted(&mut record["activationReceipt"], "receiptDigest");
    seal_record(&mut record);
    record
}

pub fn event(record: &Value) -> Value {
    let mut event = json!({
        "schema": "qinglong/plugin-package-quarantine-event@v1",
        "mutationId": format!("quarantine-{}", record["installationId"].as_str().unwrap()),
        "revocationReceiptDigest": digest_of("revocation"),
        "impactDigest": digest_of("impact"),
        "target": {
            "projectId": record["projectId"],
            "packageName": record["packageName"],
            "installationId": record["installationId"],
            "lockDigest": record["lockDigest"],
            "installState": record["state"],
            "installVersion": record["version"],
            "installRecordDigest": record["recordDigest"],
            "activeLockDigest": record["activeLockDigest"],
        },
        "proposer": { "type": "user", "id": "值班 \"O'Neil\" \\ ops" },
        "confirmer": { "type": "api_app", "id": "security" },
        "authorizationMode": "dual_control",
        "reasonCode": "confirmed_key_compromise",
        "occurredAtMs": 1_785_000_003_000_u64,
    });
    seal_event(&mut event);
    event
}

/// For an event about an active package.
pub fn receipt(event: &Value) -> Value {
    let mut receipt = json!({
        "schema": "qinglong/plugin-package-withdrawal-receipt@v1",
        "eventDigest": event["eventDigest"],
        "target": event["target"],
        "capability": {
            "status": "withdrawn",
            "taskWithdrawals": [task("Weekly"), task("nightly")],
            "previousActiveVectorDigest": digest_of("vector before"),
            "currentActiveVectorDigest": digest_of("vector after"),
            "currentToolSnapshotDigest": digest_of("tools"),
            "retainedSourceCount": 2,
        },
        "committedAtMs": 1_785_000_004_000_u64,
    });
    seal_receipt(&mut receipt);
    receipt
}

pub fn task(id: &str) -> Value {
    json!({
        "taskId": id,
        "previousRevision": 6,
        "disabledRevision": 7,
        "previousContentDigest": digest_of("enabled"),
        "disabledContentDigest": digest_of("disabled"),
    })
}

pub fn seal_record(record: &mut Value) {
    seal_sorted(record, "recordDigest");
}

pub fn seal_event(event: &mut Value) {
    seal(event, "eventDigest", "qinglong/plugin-package-quarantine-event-digest@v1\0", &place_in(EVENT_ORDER));
}

pub fn seal_receipt(receipt: &mut Value) {
    seal(receipt, "receiptDigest", "qinglong/plugin-package-withdrawal-receipt-digest@v1\0", &place_in(RECEIPT_ORDER));
}

/// Each key in the order in which it is hashed among its siblings.
const EVENT_ORDER: &str = "schema mutationId revocationReceiptDigest impactDigest target proposer confirmer \
    authorizationMode reasonCode occurredAtMs type id";
const RECEIPT_ORDER: &str = "schema eventDigest target capability committedAtMs status taskWithdrawals \
    previousActiveVectorDigest currentActiveVectorDigest currentToolSnapshotDigest retainedSourceCount \
    taskId previousRevision disabledRevision previousContentDigest disabledContentDigest";
const TARGET_ORDER: &str =
    "projectId packageName installationId lockDigest installState installVersion installRecordDigest activeLockDigest";

fn place_in(order: &'static str) -> impl Fn(&str) -> Option<usize> {
    move |key| order.split(' ').chain(TARGET_ORDER.split(' ')).position(|listed| listed == key)
}

fn seal_sorted(payload: &mut Value, key: &str) {
    seal(payload, key, "", &|_| None);
}

fn seal(payload: &mut Value, key: &str, prefix: &str, place: &dyn Fn(&str) -> Option<usize>) {
    payload.as_object_mut().unwrap().remove(key);
    payload[key] = digest_of(&format!("{prefix}{}", compact(payload, place))).into();
}

/// JSON with no spaces, whose keys go by `place` and then by name.
fn compact(value: &Value, place: &dyn Fn(&str) -> Option<usize>) -> String {
    match value {
        Value::Object(object) => {
            let mut keys: Vec<&String> = object.keys().collect();
            keys.sort_by_key(|key| (place(key), *key));
            let members: Vec<_> =
                keys.iter().map(|key| format!("\"{key}\":{}", compact(&object[*key], place))).collect();
            format!("{{{}}}", members.join(","))
        }
        Value::Array(array) => {
            format!("[{}]", array.iter().map(|one| compact(one, place)).collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}

/// The SQL that stores a record and points its package's head to it.
pub fn install_record(record: &Value) -> String {
    let lock = json!({ "lockDigest": record["lockDigest"] });
    insert("plugin_package_installs", &[record, &json!({ "lockJson": lock, "recordJson": record })])
        + &insert("plugin_package_install_heads", &[record])
}

/// The SQL that stores these payloads, in rows whose other columns are those of the event `filed_as`.
pub fn quarantine_with(filed_as: &Value, event: &Value, receipt: &Value) -> String {
    let (target, proposer, confirmer) = (&filed_as["target"], &filed_as["proposer"], &filed_as["confirmer"]);
    let of_event = json!({
        "proposerType": proposer["type"], "proposerId": proposer["id"],
        "confirmerType": confirmer["type"], "confirmerId": confirmer["id"],
        "eventJson": event,
    });
    let capability = &receipt["capability"];
    let of_receipt = json!({
        "eventDigest": filed_as["eventDigest"],
        "capabilityStatus": capability["status"],
        "taskCount": capability["taskWithdrawals"].as_array().map(Vec::len),
        "receiptJson": receipt,
    });
    insert("plugin_package_quarantine_events", &[filed_as, target, &of_event])
        + &insert("plugin_package_withdrawal_receipts", &[receipt, target, capability, &of_receipt])
}

/// Each column takes the value of the last key that spells its name in camel case.
fn insert(table: &str, sources: &[&Value]) -> String {
    let column = |key: &str| -> String {
        let snake = |letter: char| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase());
        key.chars().flat_map(snake).collect()
    };
    let members = sources.iter().flat_map(|source| source.as_object().unwrap());
    let row: Map<String, Value> = members.map(|(key, value)| (column(key), value.clone())).collect();
    format!(
        "INSERT INTO ql3.{table} SELECT * FROM jsonb_populate_record(NULL::ql3.{table}, {});\n",
        literal(&row.into())
    )
}

/// JSON as an SQL constant.
pub fn literal(json: &Value) -> String {
    format!("$json${json}$json$")
}
