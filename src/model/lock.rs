//! The one way in which a lock is taken.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// It ignores poisoning, so that a panic on one thread does not spread to all that share the value.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
