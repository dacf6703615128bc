//! Reads files again when they change: the contracts, the overrides, the certificates and the tokens.

use std::{os::unix::fs::MetadataExt, path::PathBuf, thread, time::Duration};

use readygate::monitor::Followed;
use tokio::sync::watch;

/// Polling sees an editor's rename and a ConfigMap's swap of links alike.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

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
        let mut latest = when_read.clone();
        while !sender.is_closed() {
            thread::sleep(POLL_INTERVAL);
            let earlier = std::mem::replace(&mut latest, stamps());
            // The files are read only once they have stopped changing: a half-written file can be valid, and mean less.
            if latest == when_read || latest != earlier {
                continue;
            }
            let read = read();
            if stamps() != latest {
                continue;
            }
            when_read.clone_from(&latest);
            sender.send_modify(|followed| match read {
                Ok(last_good) => *followed = Followed { last_good, fault: None },
                Err(error) => {
                    let fault = followed.fault.insert(format!("{error:#}"));
                    tracing::error!(fault, "the last good file stays in force");
                }
            });
        }
    })?;
    Ok(followed)
}
