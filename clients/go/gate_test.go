package readygate

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A gate with no streams, which hears what the test says.
func quietGate(t *testing.T) *Gate {
	gate := newGate(t.Context(), "shop@2", func() {})
	t.Cleanup(gate.Close)
	return gate
}

func (g *Gate) hear(said given) {
	g.step(func(m *machine, at instant) { m.receive("a", decode(said.reply(0), "", at, at), at) })
}

func causeOf(ctx context.Context) string {
	if cause, ok := errors.AsType[*NotReadyError](context.Cause(ctx)); ok {
		return cause.Verdict.Code
	}
	return ""
}

func TestADerivedContextEndsWithTheActivationAndSaysWhy(t *testing.T) {
	gate := quietGate(t)
	gate.hear(given{})
	derived, cancel := context.WithCancel(gate.Current())
	defer cancel()
	gate.hear(given{Code: "novel", Closings: 1})
	if derived.Err() != context.Canceled || causeOf(derived) != "novel" || gate.Current() != nil {
		t.Fatal(derived.Err(), context.Cause(derived))
	}
}

func TestErrSeesALapseThatTheTimerHasNot(t *testing.T) {
	gate := quietGate(t)
	gate.hear(given{})
	activation := gate.Current()
	gate.mutex.Lock()
	gate.machine.peers["a"].lease.ends = now()
	gate.mutex.Unlock()
	if activation.Err() == nil || causeOf(activation) != CodeLeaseExpired {
		t.Fatal(context.Cause(activation))
	}
}

func TestRunWorksOnceForEachActivationAndReportsOnlyAnErrorWithinOne(t *testing.T) {
	gate, failure := quietGate(t), errors.New("failed")
	gate.hear(given{})
	var starts []int64
	err := gate.Run(func(activation *Activation) error {
		if starts = append(starts, activation.Verdict().Epoch.StartedUnixMicros); len(starts) == 1 {
			gate.hear(given{Started: 2})
		}
		return failure
	})
	if err != failure || !slices.Equal(starts, []int64{1, 2}) {
		t.Fatal(err, starts)
	}
}

func TestASlowReaderMissesNoTransition(t *testing.T) {
	gate := quietGate(t)
	var codes []string
	for verdict := range gate.Transitions(t.Context()) {
		if codes = append(codes, verdict.Code); len(codes) == 1 {
			for _, said := range []given{{}, {}, {Started: 2}} {
				gate.hear(said)
			}
			gate.Close()
		}
	}
	if !slices.Equal(codes, []string{CodeLeaseExpired, "", CodeEpochChanged, "", CodeClientClosed}) {
		t.Fatalf("%q", codes)
	}
}

func TestWaitEndsWithItsContextOrTheGates(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gate, err := New(ctx, Options{Servers: []string{strings.TrimPrefix(notReadygate(t), "http://")}, Contract: "shop@2"})
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	impatient, stop := context.WithTimeout(t.Context(), 0)
	defer stop()
	if _, err := gate.Wait(impatient); err != context.DeadlineExceeded {
		t.Fatal(err)
	}
	cancel()
	if _, err := gate.Wait(t.Context()); err == nil || !strings.HasSuffix(err.Error(), CodeClientClosed) {
		t.Fatal(err)
	}
}

func notReadygate(t *testing.T) string {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.URL
}

func TestARequestIsCancelledWhenTheGateCloses(t *testing.T) {
	gate, cause := quietGate(t), ""
	gate.hear(given{})
	gate.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		gate.hear(given{Code: "novel", Closings: 1})
		<-request.Context().Done()
		cause = causeOf(request.Context())
	})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
	if cause != "novel" {
		t.Fatal(cause)
	}
}

func saved(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestBadOptionsAreRefusedAtOnceAndNoSecretIsQuoted(t *testing.T) {
	secret, local := saved(t, "hunter2 and more"), []string{"127.0.0.1:1"}
	for complaint, options := range map[string]Options{
		"NAME@VERSION":       {Servers: local, Contract: "shop"},
		"at least one":       {Contract: "a@1"},
		"must be HOST:PORT":  {Servers: []string{"postgresql://app:hunter2@db/shop"}, Contract: "a@1"},
		"go together":        {Servers: local, Contract: "a@1", ClientKeyFile: secret},
		"a token needs TLS":  {Servers: []string{"readygate:7432"}, Contract: "a@1", TokenFile: secret},
		"start with a token": {Servers: local, Contract: "a@1", TokenFile: secret},
		"has no certificate": {Servers: local, Contract: "a@1", CAFile: secret},
		"unencrypted key":    {Servers: local, Contract: "a@1", ClientCertFile: secret, ClientKeyFile: secret},
	} {
		if _, err := options.check(); err == nil || !strings.Contains(err.Error(), complaint) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", complaint, err)
		}
	}
}

func TestATokenFileIsReadAsEditorsSaveIt(t *testing.T) {
	for _, text := range []string{"abc", "abc\n", "\uFEFF\r\n  abc \r\nolder\r\n"} {
		if token, err := readToken(saved(t, text)); token != "abc" {
			t.Errorf("%q: %q, %v", text, token, err)
		}
	}
}
