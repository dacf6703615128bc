//! Targets that vouch for reading from two standbys.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{LEASE, Simulation, TICK, world::World};
use crate::model::verdict::Code;

const MAX_LAG: Duration = Duration::from_secs(2);

impl Simulation {
    /// One that names both standbys. The number picks the seed.
    async fn reading(number: u64, max_lag: Duration) -> Self {
        let mut simulation = Self::of_target(number * 3 + 2, Some(max_lag), Arc::default());
        simulation.world().audit_time = Some(TICK / 10);
        simulation.run_for(LEASE).await;
        assert_eq!(simulation.named(), ["1:5432", "2:5432"]);
        simulation
    }

    fn named(&self) -> Vec<String> {
        self.verdict(0).standbys.into_iter().map(|standby| standby.address).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_standby_is_named_only_while_it_is_fit_and_all_return_when_faults_stop() {
    const SCHEDULES: u64 = 100;
    let mut closings = 0;
    for number in 0..SCHEDULES {
        let mut simulation = Simulation::reading(number, MAX_LAG).await;
        simulation.world().stalls = true;
        simulation.disturb(12, 3000, World::inject_fault_in_replication).await;
        simulation.world().heal();
        simulation.run_for(Duration::from_secs(20)).await;
        assert_eq!(simulation.named().len(), 2, "seed {}: never converged", simulation.seed);
        closings += simulation.verdict(0).closings;
    }
    assert!(closings > SCHEDULES, "the faults ended only {closings} activations, which tests too little");
}

#[tokio::test(start_paused = true)]
async fn a_paused_standby_drops_out_within_a_second_either_side_of_max_lag() {
    let (max_lag, margin) = (Duration::from_secs(10), Duration::from_secs(1));
    for number in 0..20 {
        let mut simulation = Simulation::reading(number, max_lag).await;
        simulation.world().hosts[1].paused_at = Some(Instant::now());
        simulation.run_for(max_lag - margin).await;
        assert_eq!(simulation.named().len(), 2);
        simulation.run_for(margin * 2).await;
        assert_eq!(simulation.named(), ["2:5432"]);
    }
}

#[tokio::test(start_paused = true)]
async fn reads_outlast_the_primary_by_max_lag_and_then_the_server_abstains() {
    let max_lag = LEASE * 4;
    let mut simulation = Simulation::reading(0, max_lag).await;
    simulation.world().hosts[0].down = true;
    simulation.world().hosts[0].end_sessions();
    simulation.run_for(LEASE * 3).await;
    assert_eq!(simulation.named().len(), 2);
    simulation.run_for(LEASE * 2).await;
    assert_eq!(simulation.verdict(0).code, Some(Code::Unavailable));
}

#[tokio::test(start_paused = true)]
async fn costly_polls_never_come_so_seldom_that_the_lag_is_unknown() {
    for number in 0..20 {
        let mut simulation = Simulation::reading(number, MAX_LAG).await;
        let closings = simulation.verdict(0).closings;
        simulation.world().most_cost = 1000;
        simulation.run_for(LEASE * 10).await;
        assert_eq!((simulation.named().len(), simulation.verdict(0).closings), (2, closings));
    }
}

#[tokio::test(start_paused = true)]
async fn recovery_that_ends_one_session_after_another_closes_nothing() {
    for number in 0..20 {
        let mut simulation = Simulation::reading(number, LEASE * 2).await;
        let closings = simulation.verdict(0).closings;
        for conflicts in [true, false] {
            simulation.world().hosts[1].conflicts = conflicts;
            simulation.run_for(LEASE / 4).await;
        }
        assert_eq!((simulation.named().len(), simulation.verdict(0).closings), (2, closings));
    }
}
