package demo

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestPaymentsHasItsThreeFailures(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, payments())
	for _, reader := range []string{"ledger", "mailer", "texter", "eu-review", "risk-review"} {
		waitCount(t, r, reader+" handled a message", 1)
	}
	waitCount(t, r, "refunder requeued the poison message", 10)
	brokertest.Eventually(t, "the backlog is unacked", func() bool {
		q, err := v.Admin.GetQueue(v.Name, settlementQueue)
		return err == nil && q.MessagesUnacknowledged > settlementBacklog/2 && q.MessagesReady == 0
	})
	counts := r.Counts()
	if counts["antifraud handled a message"]+counts["settler-1 handled a message"]+v.Depth(antifraudQueue) != 0 {
		t.Errorf("the unbound queue or the stalled consumer did some work: %v", counts)
	}

	r.EndOutage()
	waitCount(t, r, "settler-1 handled a message", settlementBacklog/2)
	waitCount(t, r, "refunder paid a refund", 3)
}
