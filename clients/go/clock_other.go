//go:build !linux

package readygate

import "time"

var origin = time.Now()

func now() instant { return time.Since(origin) }
