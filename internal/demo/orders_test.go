package demo

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestOrders(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	r := play(t, v, orders())

	awaited := map[any]string{
		"rejected": ordersWork, "delivery_limit": ordersWork, "expired": "orders.quotes", "maxlen": "orders.tracking",
	}
	takeUntil(t, v, ordersDLQ, func(d amqp.Delivery) bool {
		if reason := d.Headers["x-first-death-reason"]; d.Headers["x-first-death-queue"] == awaited[reason] {
			delete(awaited, reason)
		}
		return len(awaited) == 0
	})

	if d := takeOne(t, v, retryLanes[1].name); retries(d) != 2 || death(d, retryLanes[0].name)["reason"] != "expired" {
		t.Errorf("a message in the second lane has headers %v", d.Headers)
	}
	if d := takeOne(t, v, "orders.unrouted"); d.RoutingKey != "order.plcaed" {
		t.Errorf("the alternate exchange caught key %q", d.RoutingKey)
	}
	waitCount(t, r, "partner-feed was refused", 1)
	waitCount(t, r, "price-client got a reply", 1)
	waitCount(t, r, "invoicer-1 sent an invoice", 100)
	if standby := r.Counts()["invoicer-2 sent an invoice"]; standby != 0 {
		t.Errorf("the standby consumer got %d messages", standby)
	}
	brokertest.Eventually(t, "one partition holds most of the super stream", func() bool {
		busy, err1 := v.Admin.GetQueue(v.Name, superStream+"-0")
		quiet, err2 := v.Admin.GetQueue(v.Name, superStream+"-1")
		return err1 == nil && err2 == nil && quiet.Messages > 0 && busy.Messages > 10*quiet.Messages
	})
}
