//! The table of results.

use std::{cell::RefCell, fmt, time::Duration};

/// A quantity and its unit.
#[derive(Clone, Copy)]
pub struct Figure(pub f64, pub &'static str);

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self(time.as_secs_f64() * 1000.0, "ms")
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self(value @ 100.0.., unit) => write!(out, "{} {unit}", thousands(value.round() as usize)),
            Self(value @ 10.0.., unit) => write!(out, "{value:.1} {unit}"),
            Self(value, unit) => write!(out, "{value:.2} {unit}"),
        }
    }
}

pub fn thousands(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}

/// A ratio is always ours over theirs.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    Faster,
    /// A ratio of 1, give or take this much.
    Same(f64),
    /// A bound on our own figure, whatever theirs is.
    OursAtMost(f64),
}

impl Target {
    /// Its words, and whether it is met.
    fn judge(self, Figure(ours, unit): Figure, ratio: f64) -> Option<(String, bool)> {
        Some(match self {
            Self::None => return None,
            Self::AtMost(bound) => (format!("≤ {bound}"), ratio <= bound),
            Self::AtLeast(bound) => (format!("≥ {bound:.2}"), ratio >= bound),
            Self::Faster => ("< 1".to_owned(), ratio < 1.0),
            Self::Same(slack) => (format!("1 ± {slack}"), (ratio - 1.0).abs() <= slack),
            Self::OursAtMost(bound) => (format!("≤ {bound} {unit}"), ours <= bound),
        })
    }
}

#[derive(Default)]
pub struct Report {
    rows: RefCell<String>,
}

impl Report {
    pub fn compare(&self, work: &str, ours: impl Into<Figure>, peer: &str, theirs: impl Into<Figure>, target: Target) {
        let (ours, theirs) = (ours.into(), theirs.into());
        let ratio = ours.0 / theirs.0;
        self.row(work, &ours.to_string(), &format!("{theirs} ({peer})"), Some(ratio), target.judge(ours, ratio));
    }

    pub fn alone(&self, work: &str, ours: impl Into<Figure>, target: Target) {
        let ours = ours.into();
        self.row(work, &ours.to_string(), "", None, target.judge(ours, f64::NAN));
    }

    /// How much a cost grew, over how much the work did.
    pub fn growth(&self, cost: &str, [small, large]: [usize; 2], of: &str, figures: [impl Into<Figure>; 2]) {
        let ([before, after], times) = (figures.map(Into::into), large as f64 / small as f64);
        let ratio = after.0 / before.0 / times;
        let work = format!("{cost}, from {} to {} {of}", thousands(small), thousands(large));
        let (ours, theirs) = (format!("{before} → {after}"), format!("{times} times the work"));
        self.row(&work, &ours, &theirs, Some(ratio), Target::AtMost(1.0).judge(after, ratio));
    }

    pub fn lapses(&self, circumstances: &str, lapsed: usize, of: usize, least_left: Duration) {
        let ours = format!("{} of {}; least left {}", thousands(lapsed), thousands(of), Figure::from(least_left));
        self.row(&format!("Lapsed leases: {circumstances}"), &ours, "", None, Some(("0".to_owned(), lapsed == 0)));
    }

    pub fn failure(&self, part: &str) {
        self.add(format!("| The part `{part}` could not finish | | | | | FAILED |\n"));
    }

    pub fn table(&self) -> String {
        format!("| Work | Ours | Theirs | Ratio | Target | |\n|---|---|---|---|---|---|\n{}", self.rows.borrow())
    }

    fn row(&self, work: &str, ours: &str, theirs: &str, ratio: Option<f64>, judged: Option<(String, bool)>) {
        let ratio = ratio.map(|ratio| format!("{ratio:.*}", if ratio < 0.2 { 3 } else { 2 })).unwrap_or_default();
        let (target, outcome) =
            judged.map(|(target, met)| (target, if met { "met" } else { "MISSED" })).unwrap_or_default();
        self.add(format!("| {work} | {ours} | {theirs} | {ratio} | {target} | {outcome} |\n"));
    }

    fn add(&self, row: String) {
        eprint!("{row}");
        self.rows.borrow_mut().push_str(&row);
    }
}
