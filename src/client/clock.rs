//! The client's clock, and how a server's times are pinned to it.

use rustix::time::{ClockId, clock_gettime};

/// Microseconds on a monotonic clock that goes on counting while the host is suspended.
pub(super) type Moment = i64;

#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

/// Two clocks may differ in rate by one part in this many: twice what NTP will slew.
const DRIFT: i64 = 1000;

pub(super) fn now() -> Moment {
    let time = clock_gettime(CLOCK);
    time.tv_sec * 1_000_000 + time.tv_nsec / 1000
}

/// The earliest that the server's `time` can be here, given that the request was `sent` before it `arrived`.
pub(super) fn pin(time: u64, arrived: u64, sent: Moment) -> Moment {
    let since = time.wrapping_sub(arrived).cast_signed();
    sent.saturating_add(since).saturating_sub((since / DRIFT).abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_moves_both_ends_of_a_lease_earlier() {
        assert_eq!(pin(15_000_000, 10_000_000, 0), 4_995_000);
        assert_eq!(pin(9_000_000, 10_000_000, 0), -1_001_000);
    }
}
