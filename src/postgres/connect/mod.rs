//! From a database URL to a session: libpq's settings, TLS, passwords, the login, and the pool.

mod address;
mod addresses;
mod deadline;
mod endpoint;
mod error;
mod files;
mod libpq;
mod login;
mod options;
mod passfile;
mod password;
mod pool;
mod session;
mod stream;
mod tls;
mod url;

pub use address::Address;
pub use addresses::addresses;
pub use deadline::STEP_DEADLINE;
pub use error::read_error;
pub use libpq::{NO_PASSFILE, libpq_variable_names};
pub use session::Session;
pub use stream::{Stream, open_stream};
pub use url::UrlError;

pub(super) use self::{
    deadline::{step, within},
    error::unexpected_reply,
    pool::{CatalogConnection, Pool},
};
