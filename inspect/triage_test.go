package inspect

import (
	"strings"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/triage"
)

func TestARedriveCommandReachesTheQueuesOfItsCause(t *testing.T) {
	client := broker.New(broker.Options{Vhost: "eu", Flags: []string{"--context", "prod"}})
	dead, everywhere := Scope{Dead: true}, Scope{Dead: true, AllVhosts: true}
	both := []string{"a", "b"}
	narrowed := Request{Since: time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC), Limit: 5, Scan: 9, Force: true}
	for _, c := range []struct {
		scope    Scope
		req      Request
		queues   string // as vhost/name
		unlisted int
		want     string
	}{
		{scope: dead, queues: "eu/b eu/a", want: "a b --filter F --context prod"},
		{scope: dead, queues: "eu/a eu/b eu/c eu/d", want: "--dead --filter F --context prod"},
		{scope: dead, queues: "eu/a", unlisted: 1, want: "--dead --filter F --context prod"},
		{scope: dead, queues: "eu/-a", want: "--filter F --context prod -- -a"},
		{scope: dead, req: narrowed, queues: "eu/a", want: "a --filter F --since 2026-03-14T02:00:00Z --context prod"},
		{scope: everywhere, queues: "us/a", want: "a --filter F --context prod --vhost us"},
		{scope: everywhere, queues: "us/a eu/b us/c", want: "--dead -A --filter F --context prod"},
		{scope: Scope{Queues: both, AllVhosts: true}, queues: "us/a eu/a", want: "a -A --filter F --context prod"},
		{scope: Scope{Queues: both}, queues: "eu/a", unlisted: 1, want: "a b --filter F --context prod"},
	} {
		cause := triage.Cause{Filter: "F", MoreQueues: c.unlisted}
		for place := range strings.FieldsSeq(c.queues) {
			vhost, name, _ := strings.Cut(place, "/")
			cause.Queues = append(cause.Queues, triage.Place{Vhost: vhost, Name: name})
		}
		if got := redriveCommand(client, c.scope, c.req, cause); got != "bolthole redrive "+c.want {
			t.Errorf("for %s: got %s, want %s", c.queues, got, c.want)
		}
	}
}
