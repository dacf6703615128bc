use super::*;

const LEASE: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(100);

fn audit(conclusion: Conclusion, code: Option<Code>) -> Arc<Audit> {
    Arc::new(Audit::bare(conclusion, Verdict { code, ..Verdict::refusal("shop@2", Code::Unavailable, Vec::new()) }))
}

fn good() -> Arc<Audit> {
    audit(Conclusion::Ready, None)
}

fn drift() -> Arc<Audit> {
    audit(Conclusion::Refused, Some(Code::SchemaContractInvalid))
}

fn no_standby() -> Arc<Audit> {
    audit(Conclusion::Suspected, Some(Code::TopologyUnsafe))
}

fn silence() -> Arc<Audit> {
    audit(Conclusion::Doubt, Some(Code::Unavailable))
}

struct Bench {
    keeper: Keeper,
    now: Instant,
}

impl Bench {
    fn first(audit: Arc<Audit>) -> Self {
        let now = Instant::now();
        Self { keeper: Keeper::new(LEASE, audit, now, now), now }
    }

    fn see(&mut self, audit: Arc<Audit>, times: usize) -> Option<Code> {
        for _ in 0..times {
            self.now += TICK;
            self.keeper.observe(audit.clone(), self.now, self.now);
        }
        self.keeper.verdict().code
    }

    fn observations_to_reopen(&mut self) -> usize {
        (1..100).find(|_| self.see(good(), 1).is_none()).unwrap()
    }
}

#[test]
fn the_first_good_observation_opens_and_the_first_refusal_closes() {
    let mut bench = Bench::first(good());
    assert!(bench.keeper.verdict().is_ready());
    assert_eq!(bench.see(drift(), 1), Some(Code::SchemaContractInvalid));
    assert_eq!((bench.keeper.lease(), bench.keeper.verdict().closings), (None, 1));
}

#[test]
fn the_lease_counts_from_the_start_of_the_observation() {
    let began = Instant::now();
    let keeper = Keeper::new(LEASE, good(), began, began + Duration::from_secs(2));
    assert_eq!(keeper.lease(), Some(Lease { began, ends: began + LEASE }));
    assert!(!Keeper::new(LEASE, good(), began, began + LEASE).verdict().is_ready());
}

#[test]
fn a_first_reading_that_took_most_of_a_lease_does_not_open_the_gate_only_for_it_to_close() {
    let (began, now) = (Instant::now(), Instant::now() + LEASE - TICK / 2);
    let mut bench = Bench { keeper: Keeper::new(LEASE, good(), began, now), now };
    assert_eq!((bench.observations_to_reopen(), bench.keeper.verdict().closings), (2, 0));
}

#[test]
fn doubt_renews_nothing_and_gives_its_reason_when_the_lease_ends() {
    let mut bench = Bench::first(good());
    let lease = bench.keeper.lease();
    assert_eq!(bench.see(no_standby(), 49), None);
    assert_eq!(bench.keeper.lease(), lease);
    assert_eq!(bench.see(no_standby(), 1), Some(Code::TopologyUnsafe));
}

#[test]
fn doubt_that_ends_within_the_lease_closes_nothing() {
    let mut bench = Bench::first(good());
    bench.see(no_standby(), 48);
    assert_eq!(bench.see(good(), 100), None);
    assert_eq!(bench.keeper.verdict().closings, 0);
}

#[test]
fn a_server_that_starts_while_commits_hang_abstains_until_it_has_seen_that_for_a_lease() {
    let mut bench = Bench::first(no_standby());
    assert_eq!(bench.keeper.verdict().code, Some(Code::Unavailable));
    assert_eq!(bench.see(no_standby(), 49), Some(Code::Unavailable));
    assert_eq!(bench.see(no_standby(), 1), Some(Code::TopologyUnsafe));
}

#[test]
fn a_lease_that_was_mostly_lost_to_silence_does_not_end_in_a_refusal() {
    let mut bench = Bench::first(good());
    bench.see(silence(), 45);
    assert_eq!(bench.see(no_standby(), 10), Some(Code::Unavailable));

    let mut bench = Bench::first(good());
    bench.now += TICK * 45;
    assert_eq!(bench.see(no_standby(), 10), Some(Code::Unavailable));
}

#[test]
fn one_sight_of_a_hang_is_no_refusal_however_long_the_poll_before_or_after_it_takes() {
    let began = Instant::now();
    assert_eq!(Keeper::new(LEASE, no_standby(), began, began + LEASE * 2).verdict().code, Some(Code::Unavailable));

    let mut bench = Bench::first(good());
    bench.see(no_standby(), 1);
    bench.keeper.expire(bench.now + LEASE);
    assert_eq!(bench.keeper.verdict().code, Some(Code::Unavailable));
}

#[test]
fn silence_ends_the_lease_even_if_the_next_observation_is_good() {
    let mut bench = Bench::first(good());
    bench.now += LEASE;
    assert_eq!(bench.see(good(), 1), Some(Code::Unavailable));
    assert_eq!(bench.keeper.verdict().findings[0].kind, FindingKind::ObservationOverdue);
    assert_eq!(bench.see(good(), 1), None);
    assert_eq!(bench.keeper.verdict().closings, 1);
}

#[test]
fn a_refusal_outlasts_doubt_by_one_lease() {
    let mut bench = Bench::first(drift());
    assert_eq!(bench.see(silence(), 49), Some(Code::SchemaContractInvalid));
    assert_eq!(bench.see(silence(), 1), Some(Code::Unavailable));
}

#[test]
fn a_database_that_answers_again_is_not_said_to_be_out_of_reach() {
    let findings = vec![Finding::new(FindingKind::HostUnreachable, "host db")];
    let gone = Audit::bare(Conclusion::Refused, Verdict::refusal("shop@2", Code::Unavailable, findings));
    let mut bench = Bench::first(gone.into());
    bench.see(no_standby(), 1);
    assert_eq!(bench.keeper.verdict().findings, []);
}

#[test]
fn one_observation_reported_twice_does_not_reopen() {
    let mut bench = Bench::first(drift());
    bench.see(good(), 1);
    bench.keeper.observe(good(), bench.now, bench.now + TICK);
    assert!(!bench.keeper.verdict().is_ready());
}

#[test]
fn an_observation_begun_before_the_refusal_does_not_count() {
    let mut bench = Bench::first(drift());
    bench.keeper.observe(good(), bench.now - TICK, bench.now);
    assert_eq!(bench.observations_to_reopen(), 2);
}

#[test]
fn flapping_asks_for_more_observations_until_it_calms_down() {
    let mut bench = Bench::first(good());
    let flap = |bench: &mut Bench| {
        bench.see(drift(), 1);
        bench.observations_to_reopen()
    };
    assert_eq!([(); 7].map(|()| flap(&mut bench)), [2, 3, 5, 9, 17, 33, 33]);
    bench.see(good(), 300);
    assert_eq!(flap(&mut bench), 2);
}
