//! The signals that a supervisor acts on.

use std::{future, io};

use futures_util::{StreamExt, stream};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// These ask for an end. They go to the command's whole process group, as a terminal would send them.
pub const ENDING: [Signal; 3] = [Signal::TERM, Signal::INT, Signal::QUIT];
/// These go to the command alone, and mean what it says they mean.
const PASSING: [Signal; 4] = [Signal::HUP, Signal::USR1, Signal::USR2, Signal::WINCH];

/// Those, and SIGCHLD, as they arrive.
pub struct Signals(stream::BoxStream<'static, Signal>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let listen = |which: Signal| {
            let mut arrivals = signal(SignalKind::from_raw(which.as_raw()))?;
            Ok(stream::poll_fn(move |context| arrivals.poll_recv(context).map(|arrived| arrived.map(|()| which))))
        };
        let all = ENDING.into_iter().chain(PASSING).chain([Signal::CHILD]).map(listen);
        Ok(Self(stream::select_all(all.collect::<io::Result<Vec<_>>>()?).boxed()))
    }

    pub async fn next(&mut self) -> Signal {
        match self.0.next().await {
            Some(signal) => signal,
            None => future::pending().await,
        }
    }
}
