package inspect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { bt.Main(m) }

var quorum = bt.Type("quorum")

func peek(t *testing.T, c *broker.Client, req inspect.Request) *inspect.Snapshot {
	t.Helper()
	req.Queue = "dlq"
	s, err := inspect.Peek(t.Context(), c, req)
	bt.Must(t, err)
	return s
}

func shows(t *testing.T, s *inspect.Snapshot, want []string) {
	t.Helper()
	var got []string
	for _, l := range s.Letters {
		got = append(got, l.Message.MessageId)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the peek shows %v, want %v; warnings: %q", got, want, s.Warnings)
	}
}

func warns(t *testing.T, s *inspect.Snapshot, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(s.Warnings, "\n"), phrase) {
		t.Fatalf("no warning says %q: %q", phrase, s.Warnings)
	}
}

func fails(t *testing.T, c *broker.Client, kind problem.Kind, phrase string) string {
	t.Helper()
	_, err := inspect.Peek(t.Context(), c, inspect.Request{Queue: "dlq"})
	if err == nil || problem.KindOf(err) != kind || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error of kind %d that says %q", err, kind, phrase)
	}
	return err.Error()
}
