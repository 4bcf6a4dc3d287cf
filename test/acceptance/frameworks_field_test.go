package acceptance

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const symfonyStamp = `X-Message-Stamp-Symfony\Component\Messenger\Stamp\`

// failedWith is a delivery as a framework republishes it, with headers of its own.
func failedWith(d amqp.Delivery, headers amqp.Table) amqp.Publishing {
	p := message.FromDelivery(&d).Clone().Publishing
	maps.Copy(p.Headers, headers)
	return p
}

func springHeaders(exchange, key string) amqp.Table {
	return amqp.Table{"x-original-exchange": exchange, "x-original-routingKey": key, "x-exception-message": "declined"}
}

// twoSubscribers binds the queues orders and audit to the direct exchange shop.
func twoSubscribers(v *brokertest.Vhost, key string) {
	v.Exchange("shop", "direct", nil)
	for _, queue := range []string{"orders", "audit"} {
		v.Queue(queue)
		v.Bind("shop", key, queue)
	}
}

func TestCopyThatAFrameworkMaySwallowIsBackedUp(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	cases := parkCases(v, casesNamed("Symfony with PHP", "Celery's task protocol 1", "Rebus"))
	v.Queue("shipping")
	parkIn(v, "error", "", amqp.Publishing{MessageId: "wolverine", Headers: amqp.Table{
		"original-destination": "rabbitmq://queue/shipping", "failed-at": strconv.FormatInt(time.Now().UnixMilli(), 10),
	}})
	u := newUser(t, v)

	u.run(exitDone, "redrive", "error", "--dry-run").says(
		"can be lost or reach other queues. The originals go to a backup first",
		"a canary would still pass. The originals go to a backup first",
		"its expires time has passed. The originals go to a backup first")
	var run parkedRun
	u.run(exitDone, "redrive", "error", "--yes", "-o", "json").decode(&run)
	v.Expect("shipping", "wolverine")

	// All but the Rebus message, which nothing swallows, can be put back as they were.
	u.run(exitDone, "import", run.Backup, "--to-queue", "error", "--yes")
	back := v.Drain("error", 3)
	if string(back[0].Body) != string(cases[1].Parked.Body) || string(back[1].Body) != string(cases[2].Parked.Body) ||
		back[2].MessageId != "wolverine" || v.Depth("error") != 0 {
		t.Errorf("the backup held %+v", back)
	}
}

func TestVerbatimSymfonyStampsAreWarnedOfAndBackedUp(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	parkCases(v, casesNamed("Symfony with JSON"))
	newUser(t, v).run(exitDone, "redrive", "error", "--yes", "--verbatim").says("Symfony may discard it", "backup: ")
}

func TestPlanClaimsNoResetOfACountInTheBody(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	parkCases(v, casesNamed("MassTransit with its count in the envelope"))
	plan := newUser(t, v).run(exitDone, "redrive", "error", "--dry-run")
	plan.says("does not get its redeliveries back")
	if strings.Contains(plan.stdout, "resets") {
		t.Errorf("the plan claims a reset:\n%s", plan.stdout)
	}
}

func TestSymfonyKeyThatTwoQueuesShareStaysUntilATargetIsNamed(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	twoSubscribers(v, "orders")
	stamps := amqp.Table{
		symfonyStamp + "SentToFailureTransportStamp": `[{"originalReceiverName":"audit"}]`,
		symfonyStamp + "RedeliveryStamp":             `[{"retryCount":0}]`,
	}
	parkIn(v, "failed", "orders", amqp.Publishing{MessageId: "1", Headers: stamps})
	u := newUser(t, v)

	u.run(exitRefused, "redrive", "failed", "--yes").says("reaches several: audit, orders", "--to-queue")
	u.run(exitDone, "redrive", "failed", "--yes", "--to-queue", "orders")
	d := v.Expect("orders", "1")[0]

	parkIn(v, "failed", d.RoutingKey, failedWith(d, stamps))
	u.run(exitDone, "redrive", "failed", "--yes")
	v.Expect("orders", "1")
	v.WaitDepth("audit", 0)
}

func TestSpringCopyThatFailsAgainGoesBackToItsQueue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		parkedKey string
		first     []string
	}{
		"Spring Cloud Stream": {parkedKey: "audit"},
		"Spring AMQP":         {parkedKey: "error.placed", first: []string{"--to-queue", "audit"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := brokertest.New(t)
			twoSubscribers(v, "placed")
			u := newUser(t, v)
			d := amqp.Delivery{MessageId: "1", Exchange: "shop", RoutingKey: "placed"}
			for _, flags := range [][]string{c.first, nil, nil} {
				parkIn(v, "shared.dlq", c.parkedKey, failedWith(d, springHeaders(d.Exchange, d.RoutingKey)))
				u.run(exitDone, slices.Concat([]string{"redrive", "shared.dlq", "--yes"}, flags)...)
				d = v.Expect("audit", "1")[0]
			}
			if d.RoutingKey != "placed" || d.Headers[message.RedrivesHeader] != "3" || v.Depth("orders") != 0 {
				t.Errorf("it arrived as %+v, and orders holds %d", d, v.Depth("orders"))
			}
		})
	}
}

func TestNewerOfXDeathAndLeftoverHeadersGivesTheOrigin(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("billing")
	v.Queue("error")
	v.Queue("shipping", brokertest.DeadLettersTo("error"))
	u := newUser(t, v)

	v.Publish("", "shipping", amqp.Publishing{MessageId: "1", Headers: springHeaders("", "billing")})
	v.Reject("shipping", 1)
	v.WaitDepth("error", 1)
	u.run(exitDone, "redrive", "error", "--yes")
	v.WaitDepth("billing", 0)
	if d := v.Reject("shipping", 1)[0]; d.Headers["x-original-routingKey"] != nil {
		t.Errorf("the leftover headers are still there: %v", d.Headers)
	}

	// Now the other way round: it is moved to billing with its x-death, and Spring parks it.
	parkIn(v, "error", "any", failedWith(v.Drain("error", 1)[0], springHeaders("", "billing")))
	u.run(exitDone, "redrive", "error", "--yes")
	v.Expect("billing", "1")
	v.WaitDepth("shipping", 0)
}

func TestExpiryFromAnErrorQueueIsNoNewFailure(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("billing")
	v.Queue("archive")
	v.Queue("error", brokertest.DeadLettersTo("archive"), amqp.Table{"x-message-ttl": int32(0)})
	v.Publish("", "error", amqp.Publishing{MessageId: "1", Headers: amqp.Table{"rbs2-source-queue": "billing"}})
	v.WaitDepth("archive", 1)
	newUser(t, v).run(exitDone, "redrive", "archive", "--yes")
	v.Expect("billing", "1")
}

func TestOriginThatAFrameworkLeavesOpenIsExplained(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("events")
	v.Queue("events_billing")
	v.Exchange("events", "fanout", nil)
	v.Bind("events", "", "events_billing")
	parkIn(v, "error", "",
		amqp.Publishing{MessageId: "1", Headers: amqp.Table{"topic_poisoned": "events"}},
		amqp.Publishing{MessageId: "2", Headers: amqp.Table{"wolverine-protocol-version": "1.0"}})

	newUser(t, v).run(exitRefused, "redrive", "error", "--yes").
		says("reaches several: events, events_billing", "only from version 6.21")
	v.Expect("error", "1", "2")
}

func TestEveryReadOfSymfonysFailureTransportIsCautioned(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	parkCases(v, casesNamed("Symfony with JSON"))
	u := newUser(t, v)
	const caution = "counts a redelivery as a failed attempt"

	u.run(exitDone, "peek", "error", "--filter", "size == 0").says(caution)
	u.run(exitDone, "export", "error").says(caution)
	u.run(exitDone, "redrive", "error", "--dry-run").says(caution)
	if out := u.run(exitDone, "redrive", "error", "--yes"); strings.Contains(out.stdout+out.stderr, caution) {
		t.Errorf("a run that gave nothing back is cautioned:\n%s%s", out.stdout, out.stderr)
	}
}

func TestPeeksStopBeforeRebusWouldParkAMessageUnhandled(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("invoicing", brokertest.Type("quorum"))
	v.Publish("", "invoicing", amqp.Publishing{MessageId: "1", Headers: amqp.Table{"rbs2-msg-id": "1"}})
	u := newUser(t, v)

	if v.AtLeast(4, 3) { // A read is not counted there.
		for range 6 {
			u.run(exitDone, "peek", "invoicing")
		}
	} else {
		for range 5 {
			u.run(exitDone, "peek", "invoicing").says("Rebus counts every return")
		}
		u.run(exitRefused, "peek", "invoicing").says("returned 5 times", "Rebus parks one unhandled", "--force")
	}
	if count, _ := message.Int(v.Expect("invoicing", "1")[0].Headers["x-delivery-count"]); count > 5 {
		t.Errorf("Rebus would see a count of %d", count)
	}
}
