//! Latency against subscribers, log-log. It has no background, and its colours suit a light one or a dark.

use std::time::Duration;

use crate::report::thousands;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 370.0;
const INK: &str = "#7a828c";
/// A colour and a dash pattern, so that colour is not all that tells lines apart.
const PENS: [(&str, &str); 4] = [("#2b83e0", "none"), ("#d9661f", "9 4"), ("#b862b0", "2 4"), ("#1a9a74", "9 4 2 4")];

pub struct Curve {
    pub name: &'static str,
    pub points: Vec<(usize, Duration)>,
}

pub fn of(title: &str, curves: &[Curve]) -> String {
    let logs =
        |&(subscribers, time): &(usize, Duration)| [subscribers as f64, time.as_secs_f64() * 1e3].map(f64::log10);
    let decades = |axis: usize| {
        let values = || curves.iter().flat_map(|curve| &curve.points).map(|point| logs(point)[axis]);
        (values().fold(f64::MAX, f64::min).floor(), values().fold(f64::MIN, f64::max).ceil())
    };
    let ((fewest, most), (fastest, slowest)) = (decades(0), decades(1));
    let x = |log: f64| LEFT + (RIGHT - LEFT) * (log - fewest) / (most - fewest);
    let y = |log: f64| BOTTOM - (BOTTOM - TOP) * (log - fastest) / (slowest - fastest);
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
    };
    let rule = |path: String| format!(r#"<path d="{path}" stroke="{INK}" stroke-opacity="0.3"/>"#);

    let middle = (LEFT + RIGHT) / 2.0;
    let mut shapes = vec![text(middle, 20.0, "middle", title), text(middle, BOTTOM + 42.0, "middle", "subscribers")];
    for decade in fewest as u32..=most as u32 {
        let at = x(decade.into());
        shapes.push(rule(format!("M{at:.1} {TOP}V{BOTTOM}")));
        shapes.push(text(at, BOTTOM + 20.0, "middle", &thousands(10_usize.pow(decade))));
    }
    for decade in fastest as i32..=slowest as i32 {
        let at = y(decade.into());
        shapes.push(rule(format!("M{LEFT} {at:.1}H{RIGHT}")));
        shapes.push(text(LEFT - 8.0, at + 4.0, "end", &format!("{} ms", 10_f64.powi(decade))));
    }
    for (row, (curve, (colour, dashes))) in curves.iter().zip(PENS).enumerate() {
        let points: Vec<_> = curve.points.iter().map(logs).map(|[across, up]| (x(across), y(up))).collect();
        let line: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
        let (key_x, key_y) = (LEFT + 14.0, TOP + 18.0 + 19.0 * row as f64);
        shapes.push(format!(
            r#"<path d="M{key_x} {key_y}h36M{}" fill="none" stroke="{colour}" stroke-width="2.5" stroke-dasharray="{dashes}"/>"#,
            line.join("L")
        ));
        shapes.extend(
            points.iter().map(|(x, y)| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{colour}"/>"#)),
        );
        shapes.push(text(key_x + 44.0, key_y + 4.5, "start", curve.name));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 720 425\" font-family=\"sans-serif\" font-size=\"13\" \
         fill=\"{INK}\" role=\"img\">\n<title>{title}</title>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
