//go:build chaos

package tui

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestChaosUIWithoutStatisticsOutlivesARestart(t *testing.T) {
	n := brokertest.StartNode(t, node.Options{
		Config: []string{"management.disable_stats = true", "management_agent.disable_metrics_collector = true"},
	})
	v := brokertest.On(n).NewVhost(t)
	v.Queue("dlq")
	v.Queue("work", brokertest.DeadLettersTo("dlq"))
	v.Publish("", "work", brokertest.Numbered(3)...)
	v.Reject("work", 3)
	v.WaitDepth("dlq", 3)
	s := open(t, Options{Client: v.Client()}).sees("statistics are off", "could not be made")
	s.press("5", "The consumers are unknown")
	s.press("2", "classic DLQ 3 0 ? ? ?")
	s.press(enter, "FIRST MESSAGE").press("r", "3 to work")

	n.Shutdown()
	s.sees("offline, data").confirm()
	s.sees("✗").loses("running")
	brokertest.Must(t, n.Boot(t.Context()))
	v.Reconnect()
	s.sees("● live").press(esc+"r", "3 to work").confirm()
	s.sees("Moved 3 messages")
	holds(t, v, "work", "0", "1", "2")
}
