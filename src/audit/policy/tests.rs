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
        assert_eq!(rule(Check::Schema, result, &[]).report.outcome, outcome);
    }
}

#[test]
fn a_waived_problem_becomes_a_warning_and_leaves_any_doubt_to_decide() {
    let (waivers, mut result) = ([waiver(&extra("s.a"))], CheckResult::new("", [extra("s.a")]));
    let ruling = rule(Check::Schema, result.clone(), &waivers);
    assert_eq!(ruling.report.outcome, Outcome::Passed);
    assert_eq!(ruling.warnings[0].to_string(), "waived object_extra table s.a");

    result.undecided.push(extra("s.a"));
    assert_eq!(rule(Check::Schema, result.clone(), &waivers).report.outcome, Outcome::Undecided);
    result.failed.push(extra("s.b"));
    assert_eq!(described(&rule(Check::Schema, result, &waivers).report), ["object_extra table s.b"]);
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
        let ruling = rule(Check::Role, CheckResult::new("", [problem]), &[waiver]);
        assert_eq!(ruling.report.outcome == Outcome::Passed, waivable);
    }
}

#[test]
fn findings_are_sorted_listed_once_and_counted_past_the_limit() {
    let problems = (0..MAX_EXPLAINED + 5).rev().chain([0]).map(|number| extra(&format!("s.t{number:04}")));
    let report = &rule(Check::Schema, CheckResult::new("", problems), &[]).report;
    assert_eq!(described(report)[..2], ["object_extra table s.t0000", "object_extra table s.t0001"]);
    assert_eq!((report.findings.len(), report.findings_omitted), (MAX_EXPLAINED, 5));
}

#[test]
fn the_first_failure_decides_and_doubt_only_if_there_is_none() {
    let passed = || rule(Check::Contract, CheckResult::passed(""), &[]);
    let skipped = || rule(Check::Primary, CheckResult::not_reached(), &[]);
    let undecided = || rule(Check::Topology, CheckResult { coverage: Coverage::Part, ..CheckResult::passed("") }, &[]);
    let failed = |check| rule(check, CheckResult::new("", [extra("s.t")]), &[]);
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
