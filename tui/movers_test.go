package tui

import (
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

func TestScreensShowStuckConsumersHiddenMessagesAndShovels(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string][]string{
		"5":                        {"manual  stuck"},
		"2":                        {"HIDDEN", " 21 "},
		"4":                        {"21 undelivered dead letters", "10 unacked · stuck"},
		"4 /billing enter G enter": {"shovel billing ✗ terminated", "═▶ queue in at far:5672", "? links are unknown"},
	} {
		s := shop(t, shopClient(t))
		diagnosis := s.Live.Survey.Diagnosis
		diagnosis.Consumers[0].Stuck = true
		diagnosis.Facts.Movers = mgmt.Movers{Unknown: []string{"links are unknown"}, All: []mgmt.Mover{{
			Kind: mgmt.Shovel, Name: "billing", State: "terminated",
			From: mgmt.Endpoint{Vhost: "shop", Queue: "alerts"}, To: mgmt.Endpoint{Broker: "far:5672", Queue: "in"},
		}}}
		before := diagnosis.Facts.Topologies["shop"]
		queues := slices.Clone(before.Queues())
		orders := slices.IndexFunc(queues, func(q mgmt.Queue) bool { return q.Name == "orders" })
		queues[orders].HeldDead = opt.Some[int64](21)
		after := topology.New(before.Version(), queues, before.Exchanges(), before.Bindings())
		diagnosis.Facts.Topologies["shop"] = after.WithMovers("shop", diagnosis.Facts.Movers)
		s.Live.TakeSurvey(live.NewSurvey(diagnosis, night))
		text := s.keys(keys).text()
		for _, phrase := range want {
			if !strings.Contains(text, phrase) {
				t.Errorf("after %q there is no %q:\n%s", keys, phrase, text)
			}
		}
	}
}
