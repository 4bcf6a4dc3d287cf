package tui

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

func TestARotationReachesWhatHoldingCannotAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	const total, wanted = 60, 55
	v := brokertest.New(t)
	v.WorkAndDLQ(brokertest.Type("classic"))
	messages := brokertest.Numbered(total)
	for n := range messages {
		messages[n].Body, messages[n].Headers = []byte(strings.Repeat("x",
			1<<10)), amqp.Table{"x-last-error": "timeout"}
	}
	messages[wanted].Headers["x-last-error"] = "a deep one"
	v.Fail("", "work", messages...)

	s := emptyScene(t, v.Client())
	s.Base.ScanBytes = 16 << 10
	letters.Open(s.Shell, live.QueueAt(v.Name, "dlq"))
	s.meanwhile(t, "", " of 60 read", "R reads the rest by rotating")
	if strings.Contains(s.text(), "a deep one") {
		t.Fatal("holding reached it")
	}
	s.meanwhile(t, "R", "This is a write").meanwhile(t, "rotate").meanwhile(t, "enter", "─ 60 read", "a deep one")
	s.meanwhile(t, "j").meanwhile(t, "r", "and press enter")
	t.Log(s.text())
	s.meanwhile(t, "1").meanwhile(t, "enter", "Moved 1 message")
	holds(t, v, "work", fmt.Sprint(wanted))
	holds(t, v, "dlq", append(brokertest.Count(0, wanted), brokertest.Count(wanted+1, total)...)...)
}
