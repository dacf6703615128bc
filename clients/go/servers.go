package readygate

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

const (
	lookupInterval = 10 * time.Second
	lookupDeadline = 2 * time.Second
	firstRetry     = 100 * time.Millisecond
	// This is well within a lease, so that a restarted server is found again in time.
	longestRetry = 2 * time.Second
)

// followAll keeps a link to every address of every server, until ctx ends.
func followAll(ctx context.Context, gate *Gate, servers []server, options *Options) {
	addresses := make([][]string, len(servers))
	// By address, or by the name of a server that has none, what stops following it.
	followed := map[string]func(){}
	retry := backoff{first: firstRetry, longest: longestRetry}
	for ctx.Err() == nil {
		lookUp(ctx, servers, addresses)
		wanted, wait := map[string]bool{}, lookupInterval
		for number, named := range servers {
			if name := named.String(); len(addresses[number]) == 0 {
				wanted[name], followed[name], wait = true, func() {}, retry.next()
				gate.step(func(m *machine, at instant) { m.disconnect(name, serverUnreachable, at) })
			}
			for _, address := range addresses[number] {
				wanted[address] = true
				if followed[address] == nil {
					followed[address] = (&link{gate, options, named, address}).start(ctx)
				}
			}
		}
		for address, stop := range followed {
			if !wanted[address] {
				stop()
				delete(followed, address)
				gate.step(func(m *machine, at instant) { m.retire(address, at) })
			}
		}
		sleep(ctx, wait)
	}
	for _, stop := range followed {
		stop()
	}
}

// lookUp resolves all the names at once. A lookup that fails keeps the old addresses.
func lookUp(ctx context.Context, servers []server, addresses [][]string) {
	ctx, cancel := context.WithTimeout(ctx, lookupDeadline)
	defer cancel()
	var lookups sync.WaitGroup
	for number, named := range servers {
		lookups.Go(func() {
			if hosts, err := net.DefaultResolver.LookupHost(ctx, named.host); err == nil {
				addresses[number] = nil
				for _, host := range hosts {
					addresses[number] = append(addresses[number], net.JoinHostPort(host, named.port))
				}
			}
		})
	}
	lookups.Wait()
}

// backoff gives waits that double.
type backoff struct{ first, longest, last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(b.last*2, b.first), b.longest)
	return jittered(b.last)
}

func (b *backoff) reset() { b.last = 0 }

// jittered shortens a wait at random, so that a fleet that lost a server together does not come back together.
func jittered(wait time.Duration) time.Duration { return wait/2 + rand.N(wait/2) }

func sleep(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}
