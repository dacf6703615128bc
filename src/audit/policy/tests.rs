use super::*;
use crate::{
    audit::testing::{described, host},
    model::Server,
};

fn extra(name: &str) -> Problem {
    Problem::new(FindingKind::ObjectExtra, Reference::Item(Item::object(ObjectKind::Table, name).into()))
}

fn power(attribute: RoleAttribute) -> Problem {
    Problem::new(
        FindingKind::RoleAttribute,
        Reference::Power { power: Power::Attribute(attribute), role: "app".to_owned() },
    )
}

/// A waiver for the problem, whether or not an overrides file would take it.
fn waiver(problem: &Problem) -> Waiver {
    let finding = FindingName::from(&Finding::from(problem.clone()));
    Waiver { finding, reason: "why".to_owned(), expires: jiff::Timestamp::MAX }
}

#[test]
fn a_check_passes_only_if_it_saw_everything_and_found_nothing() {
    let (none, some) = (Vec::new, || vec![extra("s.t")]);
    for (failed, undecided, coverage, outcome) in [
        (none(), none(), Coverage::Whole, Outcome::Passed),
        (none(), some(), Coverage::Whole, Outcome::Undecided),
        (none(), none(), Coverage::Part, Outcome::Undecided),
        (some(), some(), Coverage::Part, Outcome::Failed),
        (none(), none(), Coverage::Nothing, Outcome::NotReached),
    ] {
        let result = CheckResult { undecided, coverage, ..CheckResult::new("", failed) };
        assert_eq!(rule(Check::Schema, result, Strictness::Exact, &[]).report.outcome, outcome);
    }
}

#[test]
fn a_waived_problem_becomes_a_warning_and_leaves_any_doubt_to_decide() {
    let (waivers, mut result) = ([waiver(&extra("s.a"))], CheckResult::new("", [extra("s.a")]));
    let ruling = rule(Check::Schema, result.clone(), Strictness::Exact, &waivers);
    assert_eq!(ruling.report.outcome, Outcome::Passed);
    assert_eq!(ruling.trouble[0].to_string(), "waived object_extra table s.a");

    result.undecided.push(extra("s.a"));
    assert_eq!(rule(Check::Schema, result.clone(), Strictness::Exact, &waivers).report.outcome, Outcome::Undecided);
    result.failed.push(extra("s.b"));
    assert_eq!(described(&rule(Check::Schema, result, Strictness::Exact, &waivers).report), ["object_extra table s.b"]);
}

#[test]
fn no_waiver_covers_a_superuser_or_a_host() {
    let host = host("db", Server::default()).reference();
    for (problem, waivable) in [
        (power(RoleAttribute::CreateDb), true),
        (power(RoleAttribute::Superuser), false),
        (Problem::new(FindingKind::SeveralPrimaries, host), false),
    ] {
        let waiver = waiver(&problem);
        assert_eq!(can_be_waived(&waiver.finding), waivable, "{problem:?}");
        let ruling = rule(Check::Role, CheckResult::new("", [problem]), Strictness::Exact, &[waiver]);
        assert_eq!(ruling.report.outcome == Outcome::Passed, waivable);
    }
}

#[test]
fn findings_are_sorted_listed_once_and_counted_past_the_limit() {
    let problems = (0..MAX_EXPLAINED + 5).rev().chain([0]).map(|number| extra(&format!("s.t{number:04}")));
    let report = &rule(Check::Schema, CheckResult::new("", problems), Strictness::Exact, &[]).report;
    assert_eq!(described(report)[..2], ["object_extra table s.t0000", "object_extra table s.t0001"]);
    assert_eq!((report.findings.len(), report.findings_omitted), (MAX_EXPLAINED, 5));
}

#[test]
fn the_first_failure_decides_and_doubt_only_if_there_is_none() {
    let passed = || rule(Check::Contract, CheckResult::passed(""), Strictness::Exact, &[]);
    let skipped = || rule(Check::Primary, CheckResult::not_reached(), Strictness::Exact, &[]);
    let undecided = || {
        rule(
            Check::Topology,
            CheckResult { coverage: Coverage::Part, ..CheckResult::passed("") },
            Strictness::Exact,
            &[],
        )
    };
    let failed = |check| rule(check, CheckResult::new("", [extra("s.t")]), Strictness::Exact, &[]);
    for (rulings, conclusion, deciding) in [
        (vec![passed()], Conclusion::Ready, None),
        (vec![passed(), skipped()], Conclusion::Doubt, Some(Check::Primary)),
        (vec![skipped(), undecided()], Conclusion::Suspected, Some(Check::Topology)),
        (vec![undecided(), failed(Check::Schema), failed(Check::Role)], Conclusion::Refused, Some(Check::Schema)),
    ] {
        let (found, report) = conclude(&rulings);
        assert_eq!((found, report.map(|report| report.gate)), (conclusion, deciding));
    }
}

fn classed(name: &str, consequence: Consequence) -> Problem {
    Problem { consequence: Some(consequence), ..extra(name) }
}

#[test]
fn a_compatible_check_closes_on_what_is_breaking_and_abstains_on_what_cannot_be_told() {
    for (consequence, outcome, drift) in [
        (Consequence::Unused, Outcome::Passed, (1, 0)),
        (Consequence::Slower, Outcome::Passed, (0, 1)),
        (Consequence::Untold, Outcome::Undecided, (0, 0)),
        (Consequence::Redefined, Outcome::Failed, (0, 0)),
    ] {
        let result = CheckResult::new("", [classed("s.t", consequence)]);
        let ruling = rule(Check::Schema, result.clone(), Strictness::Compatible, &[]);
        assert_eq!((ruling.report.outcome, (ruling.all_drift.safe, ruling.all_drift.risky)), (outcome, drift));
        assert_eq!(rule(Check::Schema, result, Strictness::Exact, &[]).report.outcome, Outcome::Failed);
    }
}

#[test]
fn no_cut_loses_a_grave_finding_to_mild_ones_and_drift_past_the_cut_still_counts() {
    let ruled = |last: &str, consequence, strictness| {
        let safe = (0..MAX_EXPLAINED).map(|number| classed(&format!("s.a{number:04}"), Consequence::Unused));
        rule(Check::Schema, CheckResult::new("", safe.chain([classed(last, consequence)])), strictness, &[])
    };
    assert_eq!(ruled("s.z", Consequence::Redefined, Strictness::Exact).report.findings[0].object, "table s.z");
    assert_eq!(ruled("s.z", Consequence::Slower, Strictness::Compatible).drift[0].object, "table s.z");

    let [one, other] = ["s.y", "s.z"].map(|last| ruled(last, Consequence::Unused, Strictness::Compatible));
    assert_eq!((&one.drift, one.all_drift.safe), (&other.drift, 1001));
    assert_ne!(one.all_drift, other.all_drift);
}

#[test]
fn a_waiver_that_excuses_nothing_is_reported_if_it_never_could_or_the_gate_is_closed() {
    let named = |name: &str| Waiver { finding: name.to_owned().into(), ..waiver(&extra("s.a")) };
    let waivers = ["object_extra table s.a", "object_extra table s.typo", "object_extra s.a"].map(named);
    let reported = |problems: Vec<Problem>| -> Vec<String> {
        let ruling = rule(Check::Schema, CheckResult::new("", problems), Strictness::Exact, &waivers);
        unmatched_waivers(&waivers, &[ruling]).into_iter().map(|finding| finding.object).collect()
    };
    assert_eq!(reported(vec![extra("s.a")]), ["object_extra s.a"]);
    assert_eq!(reported(vec![extra("s.a"), extra("s.b")]), ["object_extra table s.typo", "object_extra s.a"]);
}
