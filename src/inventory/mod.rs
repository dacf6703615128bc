//! Reads QingLong's inventory of plugin packages, and verifies every row. It has no means to change one.

mod error;
mod item;
mod login;
mod payload;
mod quarantine;
mod reader;
mod record;
mod values;

pub use error::{Error, Flaw};
pub use item::InventoryItem;
pub use login::open;
pub use quarantine::{AuthorizationMode, CapabilityStatus, Quarantine, ReasonCode};
pub use reader::{Cursor, Page, Reader};
pub use record::{ActivationReceipt, Failure, FailureReason, Operation, Record, StageReceipt, State};
pub use values::{Bounded, Digest, Identifier, Invalid, Millis, PackageName, PackageVersion, PageSize};
