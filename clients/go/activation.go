package readygate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrConnectionMismatch is wrapped by the error for a connection that does not lead to the database which was audited, or
// has logged in as another role.
var ErrConnectionMismatch = errors.New("this is not the connection that readygate audited")

// Activation is one unbroken time for which the gate is open, in one epoch. It is a [context.Context] that is cancelled
// when that ends, with a [*NotReadyError] as its cause. It is never resumed, so keep nothing from it for the next.
type Activation struct {
	ctx  context.Context
	end  context.CancelCauseFunc
	gate *Gate
	term *term
}

var _ context.Context = (*Activation)(nil)

func newActivation(gate *Gate, begun *term) *Activation {
	ctx, end := context.WithCancelCause(gate.values)
	return &Activation{ctx, end, gate, begun}
}

// Err is nil while the activation lasts. It reads the clock, so it is right even in a process that has just been
// unfrozen, unlike that of a derived context. Call it last thing before a commit.
func (a *Activation) Err() error {
	if a.ctx.Err() == nil {
		a.gate.look()
	}
	return a.ctx.Err()
}

// Done is closed when the activation ends.
func (a *Activation) Done() <-chan struct{} { return a.ctx.Done() }

// Deadline is never set, since leases are renewed.
func (a *Activation) Deadline() (time.Time, bool) { return a.ctx.Deadline() }

// Value is that of the context which was given to [New].
func (a *Activation) Value(key any) any { return a.ctx.Value(key) }

// Verdict is the one that began the activation.
func (a *Activation) Verdict() Verdict { return a.term.verdict }

// Contract is the one that the database was found to meet.
func (a *Activation) Contract() Contract { return a.term.contract }

// ConnectionCheckSQL is the query to run on each new connection. Give its row to [Activation.Verify].
func (a *Activation) ConnectionCheckSQL() string {
	// Where readygate could not call these functions, the replica probably cannot either.
	system, timeline := "''", "''"
	if a.term.verdict.Epoch.SystemIdentifier != "" {
		system = "(SELECT system_identifier::text FROM pg_catalog.pg_control_system())"
	}
	if a.term.verdict.Epoch.Timeline != 0 {
		timeline = "pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)"
	}
	return `SELECT pg_catalog.current_database()::text AS database, session_user::text AS role,
       (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1e6)::int8::text AS started,
       ` + system + ` AS system_identifier,
       CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby' ELSE ` + timeline + ` END AS timeline`
}

// Row is what QueryRow gives, in pgx and in database/sql.
type Row interface{ Scan(into ...any) error }

// Verify checks the row of [Activation.ConnectionCheckSQL]. Its error is that of the query, or wraps
// [ErrConnectionMismatch], or is a [*NotReadyError] if the activation has ended.
func (a *Activation) Verify(row Row) error {
	var database, role, started, system, timeline string
	if err := row.Scan(&database, &role, &started, &system, &timeline); err != nil {
		return err
	}
	verdict := a.term.verdict
	starts, rightTimeline := []string{strconv.FormatInt(verdict.Epoch.StartedUnixMicros, 10)}, ""
	if len(verdict.Standbys) > 0 {
		starts, rightTimeline = nil, "standby"
		for _, standby := range verdict.Standbys {
			starts = append(starts, strconv.FormatInt(standby.StartedUnixMicros, 10))
		}
	} else if verdict.Epoch.Timeline != 0 {
		rightTimeline = fmt.Sprintf("%08X", verdict.Epoch.Timeline)
	}
	var differences []string
	expect := func(column, found string, allowed ...string) {
		if len(allowed) > 0 && !slices.Contains(allowed, found) {
			differences = append(differences, fmt.Sprintf("%s is %q, not %s", column, found, strings.Join(allowed, " or ")))
		}
	}
	expect("database", database, verdict.Database)
	expect("role", role, verdict.Roles...)
	expect("started", started, starts...)
	expect("system_identifier", system, verdict.Epoch.SystemIdentifier)
	expect("timeline", timeline, rightTimeline)
	if len(differences) > 0 {
		return fmt.Errorf("%w: %s", ErrConnectionMismatch, strings.Join(differences, "; "))
	}
	if a.Err() != nil {
		return context.Cause(a)
	}
	return nil
}
