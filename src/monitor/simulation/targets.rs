//! Many targets that share one host, each with a database of its own.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;

use super::{LEASE, Simulation, TICK, world::World};
use crate::{model::verdict::Code, postgres::LOGIN_INTERVAL};

fn start_targets(count: u64, first_seed: u64) -> Vec<Simulation> {
    let shared_hosts = Arc::default();
    let start = |seed| Simulation::of_target(seed * 3, None, Arc::clone(&shared_hosts));
    let targets: Vec<Simulation> = (first_seed..first_seed + count).map(start).collect();
    for target in &targets {
        target.world().audit_time = Some(TICK / 10);
    }
    targets
}

async fn run_all_for(targets: &mut [Simulation], time: Duration) {
    join_all(targets.iter_mut().map(|target| target.run_for(time))).await;
}

fn has_never_closed(target: &Simulation) -> bool {
    target.verdict(0).is_ready() && target.verdict(0).closings == 0
}

#[tokio::test(start_paused = true)]
async fn whatever_befalls_some_targets_the_others_on_their_host_never_close() {
    for round in 0..20 {
        let mut targets = start_targets(8, round * 8);
        run_all_for(&mut targets, LEASE).await;
        let (troubled, well) = targets.split_at_mut(5);
        troubled[0].world().audit_time = Some(LEASE * 10);
        let disturb = troubled.iter_mut().map(|target| {
            target.world().stalls = true;
            target.disturb(12, 3000, World::inject_fault)
        });
        tokio::join!(join_all(disturb), run_all_for(well, LEASE * 8));
        assert!(well.iter().all(has_never_closed), "round {round}");
    }
}

#[tokio::test(start_paused = true)]
async fn frozen_targets_do_not_keep_the_others_from_their_first_reading() {
    let mut targets = start_targets(8, 0);
    for frozen in &targets[..6] {
        frozen.world().hosts[0].silent = true;
    }
    run_all_for(&mut targets, LEASE / 2).await;
    assert!(targets[6..].iter().all(has_never_closed));
}

#[tokio::test(start_paused = true)]
async fn a_hundred_targets_share_their_logins_and_drift_closes_only_its_own_promptly() {
    let mut targets = start_targets(100, 0);
    run_all_for(&mut targets, LEASE * 4).await;
    let logins = |targets: &[Simulation]| targets.iter().map(|target| target.world().logins).sum::<usize>();
    let before = logins(&targets);
    run_all_for(&mut targets, LOGIN_INTERVAL * 30).await;
    // Each alone would have logged in 30 times.
    assert!((100..300).contains(&(logins(&targets) - before)));

    let (drifted, others) = targets.split_at_mut(50);
    for target in &*drifted {
        target.world().hosts[0].drifted = true;
    }
    run_all_for(drifted, Duration::from_millis(1500)).await;
    assert!(drifted.iter().all(|target| target.verdict(0).code == Some(Code::SchemaContractInvalid)));
    assert!(others.iter().all(has_never_closed));
}
