package readygate

import (
	"cmp"
	"time"

	wire "readygate/internal/readygatev1"
)

// Two clocks usually differ in rate by less than one part in this many.
const drift = 1000

// message is one reply of a stream. It has a lease if it is ready, and its verdict has a code if not.
type message struct {
	serverRun          uint32
	revision, closings uint64
	verdict            Verdict
	lease              *lease
	accepted           *wire.AcceptedTimeline
	// contract is set only when the server describes it.
	contract *Contract
}

// lease is on the client's clock.
type lease struct{ began, ends instant }

// decode reads a reply to a request for this target, which was sent no earlier than sent.
func decode(reply *wire.WatchResponse, target string, sent, arrived instant) message {
	v := reply.GetVerdict()
	// A server that is older than targets ignores the field, and would vouch for whichever database it has.
	if v != nil && target != "" && v.Target != target {
		findings := []Finding{{Kind: "target_unknown", Object: "target " + target}}
		return message{serverRun: reply.ServerRun, verdict: Verdict{Code: CodeContractUnknown, Findings: findings}}
	}
	decoded := message{
		serverRun: reply.ServerRun,
		revision:  v.GetRevision(),
		closings:  v.GetClosings(),
		verdict:   decodeVerdict(v),
		accepted:  v.GetAcceptedTimeline(),
	}
	if c := reply.Contract; c != nil {
		decoded.contract = &Contract{c.Name, c.Version, c.Digest, c.MigrationIds, c.MigrationIdsOmitted}
	}
	if v.GetReady() && v.Code == "" && v.Epoch != nil && reply.Lease != nil {
		decoded.lease = pin(reply.Lease, sent, arrived)
	} else {
		decoded.verdict.Code = cmp.Or(v.GetCode(), CodeEmptyVerdict)
	}
	return decoded
}

// pin puts a lease on the client's clock, so that delay and drift can only make it earlier.
func pin(given *wire.Lease, sent, arrived instant) *lease {
	local := func(micros uint64) instant {
		since := time.Duration(micros-given.RequestMicros) * time.Microsecond
		return sent + since - since.Abs()/drift
	}
	began, ends := local(given.BeganMicros), local(given.EndsMicros)
	// A clock that is being slewed can run far faster than drift allows, but no observation began after news of it arrived.
	ahead := max(began-arrived, 0)
	return &lease{began - ahead, ends - ahead}
}

func decodeVerdict(v *wire.Verdict) Verdict {
	epoch, counts := v.GetEpoch(), v.GetDrift()
	verdict := Verdict{
		Findings:        decodeFindings(v.GetFindings()),
		FindingsOmitted: v.GetFindingsOmitted(),
		Warnings:        decodeFindings(v.GetWarnings()),
		Drift:           Drift{counts.GetSafe(), counts.GetRisky(), counts.GetDigest()},
		Database:        v.GetDatabase(),
		Roles:           v.GetRoles(),
		ServerMajor:     v.GetServerMajor(),
		Epoch:           Epoch{epoch.GetSystemIdentifier(), epoch.GetTimeline(), epoch.GetStartedUnixMicros()},
		TraceID:         v.GetTraceId(),
		SpanID:          v.GetSpanId(),
	}
	for _, standby := range v.GetStandbys() {
		verdict.Standbys = append(verdict.Standbys, Standby{standby.Address, standby.StartedUnixMicros})
	}
	return verdict
}

func decodeFindings(given []*wire.Finding) (findings []Finding) {
	for _, finding := range given {
		findings = append(findings, Finding{finding.Kind, finding.Object, finding.Class})
	}
	return findings
}
