//! One failover, drawn to scale.

use std::time::{Duration, Instant};

use crate::failovers::Failover;

const LEFT: f64 = 130.0;
const WIDTH: f64 = 750.0;
const GREEN: &str = "#b7e4c7";
const AMBER: &str = "#ffe8a3";
const RED: &str = "#f8c4c4";
const BLUE: &str = "#cfe2f8";

pub fn of(failover: &Failover, subscribers: usize) -> String {
    let Failover { stopped, all_closed, promoted, rewound, standby_streams, all_open } = *failover;
    let margin = (all_open - stopped) / 6;
    let (start, end) = (stopped - margin, all_open + margin);
    let x = |at: Instant| LEFT + WIDTH * (at - start).as_secs_f64() / (end - start).as_secs_f64();
    let lanes = [
        (
            "old primary".to_owned(),
            vec![
                (stopped, GREEN, "primary"),
                (rewound, RED, "down, then pg_rewind"),
                (standby_streams, AMBER, "starting"),
                (end, BLUE, "standby"),
            ],
        ),
        (
            "old standby".to_owned(),
            vec![
                (promoted, BLUE, "standby"),
                (standby_streams, AMBER, "primary, but commits would hang"),
                (end, GREEN, "primary"),
            ],
        ),
        (
            format!("{subscribers} subscribers"),
            vec![(all_closed, GREEN, "open"), (all_open, RED, "closed"), (end, GREEN, "open")],
        ),
    ];

    let mut svg = String::from(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 900 190' font-family='sans-serif' font-size='13'>\n<rect width='900' height='190' fill='white'/>\n",
    );
    for ((name, spans), y) in lanes.iter().zip([12, 54, 96]) {
        svg += &format!("<text x='{}' y='{}' text-anchor='end'>{name}</text>\n", LEFT - 8.0, y + 21);
        let mut from = x(start);
        for (until, colour, label) in spans {
            let to = x(*until);
            svg += &format!(
                "<rect x='{from:.1}' y='{y}' width='{:.1}' height='32' fill='{colour}' stroke='white'/>\n",
                to - from
            );
            svg += &format!("<text x='{:.1}' y='{}' text-anchor='middle'>{label}</text>\n", from.midpoint(to), y + 21);
            from = to;
        }
    }
    let millis = |at: Instant| Duration::as_millis(&(at - stopped));
    for (at, label, y) in [
        (stopped, "stopped", 148),
        (all_closed, "last closed", 172),
        (promoted, "promoted", 148),
        (standby_streams, "standby streams", 148),
        (all_open, "last open", 172),
    ] {
        let (anchor, gap) = if at == all_closed || at == promoted { ("start", 4) } else { ("end", -4) };
        svg += &format!("<path d='M{:.1} 128V{y}' stroke='#777'/>\n", x(at));
        svg += &format!(
            "<text x='{:.1}' y='{y}' dx='{gap}' text-anchor='{anchor}'>{label}, {} ms</text>\n",
            x(at),
            millis(at)
        );
    }
    svg + "</svg>\n"
}
