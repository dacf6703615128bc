//! The client's clock, and how a server's times are pinned to it.

use rustix::time::{ClockId, clock_gettime};

/// Microseconds on a monotonic clock that goes on counting while the host is suspended.
pub(super) type Micros = i64;

#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

/// Two clocks usually differ in rate by less than one part in this many. For times when they do not, see [`cap`].
const DRIFT: i64 = 1000;

pub(super) fn now() -> Micros {
    let time = clock_gettime(CLOCK);
    time.tv_sec * 1_000_000 + time.tv_nsec / 1000
}

/// The earliest that the server's `time` can be here, given that the request was `sent` before it `arrived`.
pub(super) fn pin(time: u64, arrived: u64, sent: Micros) -> Micros {
    let since = time.wrapping_sub(arrived).cast_signed();
    sent.saturating_add(since).saturating_sub((since / DRIFT).abs())
}

/// A pinned lease's two ends, given that its message has `arrived`. A server's clock that is being slewed can run far
/// faster than [`DRIFT`] allows, and its times then lie in the future, but no observation began after news of it arrived.
pub(super) fn cap([began, ends]: [Micros; 2], arrived: Micros) -> [Micros; 2] {
    let ahead = began.saturating_sub(arrived).max(0);
    [began, ends].map(|time| time.saturating_sub(ahead))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_moves_both_ends_of_a_lease_earlier() {
        assert_eq!(pin(15_000_000, 10_000_000, 0), 4_995_000);
        assert_eq!(pin(9_000_000, 10_000_000, 0), -1_001_000);
    }

    #[test]
    fn no_lease_lasts_longer_than_its_length_from_its_arrival() {
        assert_eq!(cap([38_000_000, 43_000_000], 35_000_000), [35_000_000, 40_000_000]);
        assert_eq!(cap([34_000_000, 39_000_000], 35_000_000), [34_000_000, 39_000_000]);
    }
}
