package readygate

import "fmt"

// These are the codes that the client gives, or acts on. A server may give any other, and that is a refusal.
const (
	CodeUnavailable     = "unavailable"      // One server cannot tell.
	CodeContractUnknown = "contract_unknown" // One server lacks the contract or the target.
	CodeTopologyUnsafe  = "topology_unsafe"  // Servers disagree on the primary, or it has been left behind.
	CodeLeaseExpired    = "lease_expired"    // No lease is live, or no server has answered yet.
	CodeEmptyVerdict    = "empty_verdict"    // A server's message was incomplete.
	CodeEpochChanged    = "epoch_changed"    // An activation ended, and the next began at once on another server.
	CodeClosingSkipped  = "closing_skipped"  // An activation ended, and the next began at once, after a closing that was not seen.
	CodeClientClosed    = "client_closed"    // [Gate.Close] was called.
)

// Verdict says why the gate is as it is. Its slices are shared, and must not be changed.
type Verdict struct {
	// Code is empty if the gate is open.
	Code string
	// Findings are what a server found; or with [CodeLeaseExpired], why each address that has no stream has none.
	Findings []Finding
	// FindingsOmitted counts those that the server had no room for.
	FindingsOmitted uint32
	// Warnings close nothing. Trouble comes first, and then drift from the contract.
	Warnings []Finding
	Drift    Drift
	Database string
	// Roles are those that were audited.
	Roles       []string
	ServerMajor uint32
	Epoch       Epoch
	// Standbys are those that may be read from, on a target that vouches for reading.
	Standbys []Standby
	// TraceID and SpanID name the server's trace of the transition that led here, if it recorded one.
	TraceID, SpanID string
}

// IsOpen reports whether the verdict is that of an open gate.
func (v Verdict) IsOpen() bool { return v.Code == "" }

// Finding is one thing that is wrong.
type Finding struct {
	// Kind is a stable name, such as "object_extra", and Object is what it is about.
	Kind, Object string
	// Class is "safe", "risky", "breaking" or a newer server's word for a difference from the contract, and otherwise empty.
	Class string
}

// Drift counts the differences from the contract that close nothing, including those that the warnings have no room for.
type Drift struct {
	Safe, Risky uint32
	// Digest changes whenever one of them comes, goes or changes its class.
	Digest uint64
}

// Epoch is one run of one primary. The identifier is empty, and the timeline 0, if PostgreSQL does not reveal it.
type Epoch struct {
	SystemIdentifier  string
	Timeline          uint32
	StartedUnixMicros int64
}

// Standby is one run of one standby.
type Standby struct {
	// Address is its HOST:PORT in the server's database URL.
	Address           string
	StartedUnixMicros int64
}

// Contract is what a server holds the database to.
type Contract struct {
	Name, Version, Digest string
	// MigrationIDs are in order. Of a very long history they are the newest, and MigrationIDsOmitted counts the rest.
	MigrationIDs        []string
	MigrationIDsOmitted uint32
}

// NotReadyError says why an activation ended, or why none will begin. [context.Cause] gives it.
type NotReadyError struct{ Verdict Verdict }

func (e *NotReadyError) Error() string {
	text := "the database is not ready: " + e.Verdict.Code
	if len(e.Verdict.Findings) > 0 {
		text += fmt.Sprintf(" (%s: %s)", e.Verdict.Findings[0].Kind, e.Verdict.Findings[0].Object)
	}
	return text
}
