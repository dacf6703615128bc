//! Runs a long reading on a thread of its own.
//!
//! Decoding a large catalog would hold up the probe and the leases, which share the caller's thread. And a reading leaves
//! a heap that is mostly holes, which other threads can fill only once this one has ended.

use tokio::{runtime::Builder, sync::oneshot};

use crate::{
    model::{ReadError, ReadErrorKind},
    postgres::journal,
};

/// Dropping the future cancels the work.
pub(super) async fn apart<T: Send + 'static>(
    work: impl Future<Output = Result<T, ReadError>> + Send + 'static,
) -> Result<T, ReadError> {
    let (work, (mut sender, receiver)) = (Box::pin(work), oneshot::channel());
    let run = async move {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            done = journal::keep(work) => drop(sender.send(done)),
        }
    };
    // It keeps its own timers, since the caller's would panic once their target had been removed.
    let run = move || Builder::new_current_thread().enable_time().build().map(|runtime| runtime.block_on(run));
    // With no thread to be had, the sender is dropped, and this poll is in doubt.
    let _ = std::thread::Builder::new().name("reader".to_owned()).spawn(run);
    let (result, queries) = receiver.await.map_err(|_| ReadErrorKind::QueryFailed)?;
    journal::add(queries);
    result
}
