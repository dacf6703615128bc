//! Reads files again when they change: the contracts, the overrides, the certificates and the tokens.

use std::{
    os::unix::fs::MetadataExt,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use readygate::monitor::Followed;
use tokio::sync::watch;

/// Polling sees an editor's rename and a ConfigMap's swap of links alike.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A read can fail for a reason that is not in the file, such as a lack of descriptors, so it is tried again after this.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// A large file that stays broken is read for at most one part in this many of the time.
const RETRY_SHARE: u32 = 20;

/// `files` lists what `read` depends on. A fault at the start is an error; a later one leaves the last good value in force.
pub fn follow<T: Send + Sync + 'static>(
    files: impl Fn() -> Vec<PathBuf> + Send + 'static,
    read: impl Fn() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<watch::Receiver<Followed<T>>> {
    let stamps = move || -> Vec<_> {
        let stamp = |file: &PathBuf| file.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        files().into_iter().map(|file| (stamp(&file), file)).collect()
    };
    let mut when_read = stamps();
    let (sender, followed) = watch::channel(Followed { last_good: read()?, fault: None });
    // It has a thread of its own, because a read from a network mount can hang.
    thread::Builder::new().name("files".to_owned()).spawn(move || {
        let (mut latest, mut retry_at) = (when_read.clone(), None);
        while !sender.is_closed() {
            thread::sleep(POLL_INTERVAL);
            let earlier = std::mem::replace(&mut latest, stamps());
            // The files are read only once they have stopped changing: a half-written file can be valid, and mean less.
            let is_due = latest != when_read || retry_at.is_some_and(|at| Instant::now() >= at);
            if !is_due || latest != earlier {
                continue;
            }
            let began = Instant::now();
            let read = read().map_err(|error| format!("{error:#}"));
            if stamps() != latest {
                continue;
            }
            when_read.clone_from(&latest);
            retry_at = read.is_err().then(|| Instant::now() + RETRY_INTERVAL.max(began.elapsed() * RETRY_SHARE));
            match read {
                Ok(last_good) => drop(sender.send_replace(Followed { last_good, fault: None })),
                Err(fault) if sender.borrow().fault.as_ref() == Some(&fault) => {}
                Err(fault) => {
                    tracing::error!(fault, "the last good file stays in force");
                    sender.send_modify(|followed| followed.fault = Some(fault));
                }
            }
        }
    })?;
    Ok(followed)
}

/// A value that comes from no file, in the form of one that does.
pub fn unchanging<T>(last_good: T) -> watch::Receiver<Followed<T>> {
    watch::channel(Followed { last_good, fault: None }).1
}
