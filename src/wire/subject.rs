//! Subjects to and from requests.

use super::{decode::given, v1};

use crate::model::verdict::Subject;

/// The three requests name their subject alike, with an empty string for what is not given.
macro_rules! subject_conversions {
    ($($request:ident),*) => {$(
        impl From<v1::$request> for Subject {
            fn from(request: v1::$request) -> Self {
                let [role, profile, digest, target] = [request.role, request.profile, request.digest, request.target].map(given);
                Self { target, contract: request.contract, role, profile, digest }
            }
        }

        impl From<Subject> for v1::$request {
            #[allow(clippy::needless_update, reason = "one of the requests has more fields")]
            fn from(subject: Subject) -> Self {
                let optional = [subject.role, subject.profile, subject.digest, subject.target];
                let [role, profile, digest, target] = optional.map(Option::unwrap_or_default);
                Self { target, contract: subject.contract, role, profile, digest, ..Self::default() }
            }
        }
    )*};
}
subject_conversions!(CheckRequest, WatchRequest, ExplainRequest);
