package framework_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

const symfonyStamp = `X-Message-Stamp-Symfony\Component\Messenger\Stamp\`

func symfonyParked(key string, retries int, deaths ...any) message.Message {
	return arrived("failed "+key, amqp.Table{
		symfonyStamp + "SentToFailureTransportStamp": `[{"originalReceiverName":"async"}]`,
		symfonyStamp + "RedeliveryStamp":             fmt.Sprintf(`[{"retryCount":%d},{"retryCount":0}]`, retries),
	}, deaths...)
}

// redriven adds the headers of a redrive; target is "" for one that did not record it.
func redriven(m message.Message, target string) message.Message {
	m.Headers = maps.Clone(m.Headers)
	m.Headers[message.RedrivesHeader] = "1"
	if target != "" {
		m.Headers[framework.TargetHeader] = target
	}
	return m
}

func TestSymfonysKeyIsAnOriginOnlyWhereEveryVersionAgrees(t *testing.T) {
	shared := vhost{"orders": {"shop orders"}, "audit": {"shop orders"}, "error": {"failed *"}}
	fanout := vhost{"orders": {"shop *"}, "audit": {"shop *"}, "error": {"failed *"}}
	alone := vhost{"orders": {"shop order.placed"}, "mail": {"news *"}, "error": {"failed *"}, "copies": {"failed *"}}
	waited := func(lane string) message.Message { return symfonyParked("orders", 2, death(lane, "expired", lane)) }
	const both = "reaches several: audit, orders"
	for name, c := range map[string]struct {
		routes vhost
		m      message.Message
		want   string
	}{
		"no retry, and two queues bound by the key": {shared, symfonyParked("orders", 0), both},
		"no retry, and a fanout":                    {fanout, symfonyParked("orders", 0), both},
		"no retry, and no key":                      {fanout, symfonyParked("", 0), both},
		"the key is bound only to another queue": {
			vhost{"orders": nil, "audit": {"shop orders"}}, symfonyParked("orders", 0), both,
		},
		"a key that only an old version writes": {shared, symfonyParked("audit", 0), "audit"},
		"a retry came by the queue's name":      {shared, waited("delay_shop_orders_9_retry"), "orders"},
		"a retry came through the exchange":     {shared, waited("delay_shop_orders_9"), both},
		"a retry in the failure transport":      {shared, waited("delay_failed_orders_9_delay"), both},
		"the publisher's key reaches one queue": {alone, symfonyParked("order.placed", 0), "orders"},
		"an unrelated fanout takes any key":     {alone, symfonyParked("deleted", 0), "reaches no queue today"},
		"no key, and one fanout":                {alone, symfonyParked("", 0), "mail"},
		"a redrive sent it to one of the two":   {shared, redriven(symfonyParked("orders", 0), "audit"), "audit"},
		"it has moved on since that redrive":    {shared, redriven(symfonyParked("orders", 0), "mail"), both},
	} {
		if got := verdict(framework.NewReader(c.routes), c.m); got != c.want && !strings.HasSuffix(got, " "+c.want) ||
			strings.Contains(got, "several") != (c.want == both) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}

	l := parse(framework.NewReader(alone), "error", symfonyParked("order.placed", 0))
	equal(t, "the original publish", []string{l.Exchange, l.Key}, []string{"shop", "order.placed"})
}

func TestOriginOfACopyThatFailedAgain(t *testing.T) {
	groups := vhost{
		"billing": {"shop placed", "events *"}, "audit": {"shop placed", "events *"}, "mail": nil, "error": nil,
	}
	poisoned := with(amqp.Table{"topic_poisoned": "events"}, "")
	oldEnvelope := message.Message{Publishing: frameworktest.EasyNetQEnvelope(
		`{"Exchange":"","RoutingKey":"placed","BasicProperties":{"Headers":{"x-bolthole-queue":"YXVkaXQ="}}}`)}
	const direct = "the failing queue is not recorded, and an earlier redrive sent it there directly"
	for name, c := range map[string]struct {
		m    message.Message
		want string
	}{
		"Spring Cloud Stream":         {redriven(spring("", "placed", "audit"), ""), "audit"},
		"its key names a bystander":   {redriven(spring("", "placed", "mail"), ""), direct},
		"Spring AMQP":                 {redriven(spring("", "placed", "error.placed"), "audit"), "audit"},
		"Spring AMQP, with no target": {redriven(spring("", "placed", "error.placed"), ""), direct},
		"forwarded with its headers":  {redriven(spring("", "mail", "error.mail"), "audit"), "mail"},
		"Watermill":                   {redriven(poisoned, "audit"), "audit"},
		"old EasyNetQ":                {oldEnvelope, "audit"},
	} {
		equal(t, name, verdict(framework.NewReader(groups), c.m), c.want)
	}
}

func TestWatermillTopicThatIsBothAQueueAndAnExchange(t *testing.T) {
	poisoned := with(amqp.Table{"topic_poisoned": "events"}, "")
	unbound := verdict(framework.NewReader(vhost{"events": nil, "events_billing": {"events *"}}), poisoned)
	if !strings.HasSuffix(unbound, "reaches several: events, events_billing") {
		t.Errorf("with an unbound queue of its name: %q", unbound)
	}
	equal(t, "with that queue bound", verdict(framework.NewReader(vhost{"events": {"events *"}}), poisoned), "events")
}

func TestWolverineWithoutAnOriginSaysWhy(t *testing.T) {
	for want, headers := range map[string]amqp.Table{
		"Wolverine records the failing queue only from version 6.21": {
			"wolverine-protocol-version": "1.0", "exception-type": "System.TimeoutException",
		},
		"Wolverine's original-destination does not name a queue": {"original-destination": "rabbitmq://exchange/shop"},
	} {
		equal(t, "the reason", verdict(framework.NewReader(shop), with(headers, "")), want)
	}
}
