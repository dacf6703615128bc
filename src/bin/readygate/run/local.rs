//! The gate of a `run` that has no server, and watches the database for itself.

use readygate::{
    client::{Feed, Gate},
    model::verdict::Subject,
    monitor::{Contracts, Interest, Monitor, Status, SubscribeError, Subscription},
    postgres::Address,
};
use tokio::time::{Instant, timeout};

use crate::{contracts, follow::unchanging, monitoring::MonitorFlags};

/// The subject's contract is a file. It belongs to the build that is being run, so it is read once.
pub(super) fn gate(addresses: Vec<Address>, subject: Subject, flags: &MonitorFlags) -> anyhow::Result<Gate> {
    let contract = contracts::load(&subject.contract)?;
    let id = contract.id();
    let contracts = unchanging(Contracts::for_any_login([contract]));
    let monitor = Monitor::start(addresses, None, flags.config(contracts)?)?;
    let subscription = monitor.subscribe(Subject { contract: id.clone(), ..subject }, Interest::Stream)?;
    Ok(Gate::fed_by(&id, |feed| pass_on(monitor, subscription, feed)))
}

/// Does for the gate what a `Watch` stream would. If the monitor fails, the last lease runs out.
async fn pass_on(monitor: Monitor, mut subscription: Subscription, feed: Feed) -> Result<(), SubscribeError> {
    let send = |status: &Status| {
        let now = Instant::now();
        let lease = status.lease_at(now).map(|lease| (now - lease.began, lease.ends - now));
        feed.send(status.verdict_at(now).into_owned(), lease);
    };
    loop {
        subscription.read(send).await?;
        timeout(monitor.heartbeat(), subscription.changed()).await.unwrap_or(Ok(()))?;
    }
}
