//! Exact parsing of the JSON payloads, and QingLong's two ways of hashing them.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::{error::Flaw, values::Digest};

/// Parses `json`, which must be just what the result would be written as. serde alone would let
/// by an unknown key, a missing null, or an array in place of an object.
pub(super) fn exactly<T: Serialize + DeserializeOwned>(name: &'static str, json: &Value) -> Result<T, Flaw> {
    let is_faithful = |parsed: &T| serde_json::to_value(parsed).is_ok_and(|written| written == *json);
    T::deserialize(json).ok().filter(is_faithful).ok_or(Flaw::Shape(name))
}

/// Checks the digest under `key`, which is of the rest of `json` with its keys sorted at every level.
pub(super) fn verify_sorted(name: &'static str, json: &Value, key: &str) -> Result<(), Flaw> {
    let (mut body, digest) = without_digest(name, json, key)?;
    body.sort_all_objects();
    verify(name, "", &body, &digest)
}

/// A payload that is hashed behind a prefix, with its keys in the order in which its fields are declared.
pub(super) trait Ordered: Serialize + DeserializeOwned {
    const NAME: &str;
    const DIGEST_KEY: &str;
    const DIGEST_PREFIX: &str;

    /// The payload and its digest, if they match.
    fn verified(json: &Value) -> Result<(Self, Digest), Flaw> {
        let (body, digest) = without_digest(Self::NAME, json, Self::DIGEST_KEY)?;
        let body = exactly(Self::NAME, &body)?;
        verify(Self::NAME, Self::DIGEST_PREFIX, &body, &digest)?;
        Ok((body, digest))
    }
}

fn without_digest(name: &'static str, json: &Value, key: &str) -> Result<(Value, Digest), Flaw> {
    let mut body = json.clone();
    let digest = body.as_object_mut().and_then(|body| body.remove(key)).unwrap_or_default();
    Ok((body, exactly(name, &digest)?))
}

fn verify(name: &'static str, prefix: &str, body: &impl Serialize, digest: &Digest) -> Result<(), Flaw> {
    let compact = serde_json::to_vec(body).map_err(|_| Flaw::Shape(name))?;
    let computed = hex::encode(Sha256::new_with_prefix(prefix).chain_update(compact).finalize());
    if computed == digest.as_ref() { Ok(()) } else { Err(Flaw::Digest(name)) }
}
