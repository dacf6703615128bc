package readygate

import (
	"cmp"
	"encoding/json"
	"os"
	"testing"
	"time"

	wire "readygate/internal/readygatev1"
)

// given is a message of clients/conformance.json.
type given struct {
	Code, Lacks, System, Database, Target, Digest string
	Began                                         *int64
	Timeline                                      *uint32
	Run, Accepted                                 uint32
	Revision, Closings                            uint64
	Started                                       int64
	Standbys                                      []string
}

func (g given) reply(at int64) *wire.WatchResponse {
	const request = 1 << 60
	began := uint64(request + 1000**cmp.Or(g.Began, &at))
	verdict := &wire.Verdict{
		Ready: new(g.Code == ""), Code: g.Code, Revision: g.Revision, Closings: g.Closings, Target: g.Target,
		Database: cmp.Or(g.Database, "shop"), Roles: []string{"app"},
		Epoch: &wire.Epoch{SystemIdentifier: cmp.Or(g.System, "7"), Timeline: *cmp.Or(g.Timeline, new(uint32(1))), StartedUnixMicros: cmp.Or(g.Started, 1)},
	}
	for _, address := range g.Standbys {
		verdict.Standbys = append(verdict.Standbys, &wire.Standby{Address: address})
	}
	if g.Accepted != 0 {
		verdict.AcceptedTimeline = &wire.AcceptedTimeline{Id: "x", Timeline: g.Accepted}
	}
	reply := &wire.WatchResponse{Verdict: verdict, ServerRun: cmp.Or(g.Run, 1)}
	if g.Code == "" {
		reply.Lease = &wire.Lease{RequestMicros: request, BeganMicros: began, EndsMicros: began + 5_000_000}
	}
	if g.Digest != "" {
		reply.Contract = &wire.Contract{Digest: g.Digest}
	}
	switch g.Lacks {
	case "lease":
		reply.Lease = nil
	case "epoch":
		verdict.Epoch = nil
	case "verdict":
		reply.Verdict = nil
	}
	return reply
}

func TestConformance(t *testing.T) {
	var cases []struct {
		Name, Target string
		Steps        []struct {
			At                               int64
			From, Lost, State, Ended, Digest string
			Message                          given
		}
	}
	text, err := os.ReadFile("../conformance.json")
	if err := cmp.Or(err, json.Unmarshal(text, &cases)); err != nil || len(cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, each := range cases {
		t.Run(each.Name, func(t *testing.T) {
			m := newMachine()
			for number, step := range each.Steps {
				at, before := time.Duration(step.At)*time.Millisecond, m.term
				switch {
				case step.From != "":
					m.receive(step.From, decode(step.Message.reply(step.At), each.Target, 0, at), at)
				case step.Lost != "":
					m.disconnect(step.Lost, serverUnreachable, at)
				default:
					m.settle(at)
				}
				found := [3]string{cmp.Or(m.verdict.Code, "open")}
				if before != nil && before.ending != nil {
					found[1] = before.ending.Code
				}
				if m.term != nil {
					found[2] = m.term.contract.Digest
				}
				if expected := [3]string{step.State, step.Ended, step.Digest}; found != expected {
					t.Fatalf("step %d: found %q, expected %q", number+1, found, expected)
				}
			}
		})
	}
}
