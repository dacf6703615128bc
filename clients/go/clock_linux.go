package readygate

import "golang.org/x/sys/unix"

// now goes on counting while the host is suspended, which the runtime's own clock does not.
func now() instant {
	var since unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &since); err != nil {
		panic("readygate: the system has no CLOCK_BOOTTIME: " + err.Error())
	}
	return instant(since.Nano())
}
