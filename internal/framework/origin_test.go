package framework_test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

func spring(exchange, key, parkedKey string) message.Message {
	m := with(amqp.Table{"x-original-exchange": exchange, "x-original-routingKey": key}, "")
	m.Key = parkedKey
	return m
}

func deaths(queuesAndReasons ...string) (all []any) {
	for i := 0; i < len(queuesAndReasons); i += 2 {
		all = append(all, amqp.Table{"queue": queuesAndReasons[i], "reason": queuesAndReasons[i+1]})
	}
	return all
}

var shop = vhost{
	"billing": {"shop placed", "shop paid", "events "}, "audit": {"shop placed", "events "}, "error": {"shop paid"},
	"mail": {"signups "}, "events": nil,
}

func TestUncertainOriginIsNotGuessed(t *testing.T) {
	waited := spring("shop", "placed", "")
	waited.Headers["x-death"] = deaths("wait", "expired")
	for name, c := range map[string]struct {
		routes framework.Routes
		m      message.Message
		why    string
	}{
		"two queues bound": {
			shop, spring("shop", "placed", "error.placed"), "reaches several: audit, billing",
		},
		"an old wait is no origin":  {shop, waited, "reaches several"},
		"the key names a bystander": {shop, spring("shop", "placed", "mail"), "reaches several"},
		"the binding is gone":       {shop, spring("shop", "lost", ""), "reaches no queue today"},
		"a plugin's exchange":       {shop, spring("x-plugin", "", ""), "cannot be worked out"},
		"no management API":         {nil, spring("shop", "paid", ""), "cannot be worked out"},
		"a topic and a queue":       {shop, with(amqp.Table{"topic_poisoned": "events"}, ""), "reaches several"},
		"an old envelope": {
			shop, message.Message{
				Publishing: frameworktest.EasyNetQEnvelope(`{"Exchange":"shop","RoutingKey":"placed"}`),
			}, "reaches several",
		},
		"only Celery's delay queues": {
			shop, with(amqp.Table{"task": "t", "id": "1", "x-death": deaths("celery_delayed_3", "expired")}, ""),
			"delay queues",
		},
		"no FailedQ": {
			shop, with(amqp.Table{"NServiceBus.FailedQ": true, "x-death": deaths("nsb.v2.delay-level-03", "expired")},
				""), "FailedQ",
		},
		"Symfony's queue is gone": {shop, parked(named(t, "Symfony with JSON")), "reaches no queue today"},
	} {
		if l := parse(framework.NewReader(c.routes), "error", c.m); l.Origin != "" ||
			!strings.Contains(l.Failure.Ambiguous, c.why) {
			t.Errorf("%s: origin %q because %q, want none because %q", name, l.Origin, l.Failure.Ambiguous, c.why)
		}
	}
}

func TestOriginIsFound(t *testing.T) {
	massTransit := func(address string) message.Message {
		return with(amqp.Table{"MT-Fault-InputAddress": address}, "")
	}
	for name, c := range map[string]struct {
		queue string
		m     message.Message
		want  string
	}{
		"the error queue is bound too": {"error", spring("shop", "paid", "error.paid"), "billing"},
		"one of two consumer groups":   {"error", spring("shop", "placed", "audit"), "audit"},
		"a topic with one subscriber":  {"error", with(amqp.Table{"topic_poisoned": "signups"}, ""), "mail"},
		"an address without a vhost":   {"error", massTransit("rabbitmq://mq/billing"), "billing"},
		"an escaped address":           {"error", massTransit("rabbitmqs://mq/%2F/caf%C3%A9?bind=true"), "café"},
		"a queue unlike its exchange": {
			"error", massTransit("rabbitmq://mq/shop/orders?bind=true&queue=billing"), "billing",
		},
		"an unreadable address":    {"mail_error", massTransit("::"), "mail"},
		"a header sent as bytes":   {"error", with(amqp.Table{"rbs2-source-queue": []byte("mail")}, ""), "mail"},
		"Dramatiq without x-death": {"mail.XQ", with(nil, "{}"), "mail"},
		"Laravel without x-death":  {"mail.failed", with(amqp.Table{"laravel": amqp.Table{}}, ""), "mail"},
		"a task that expired waiting": {
			"error", with(amqp.Table{
				"task": "t", "id": "1", "x-death": deaths("celery_delayed_0", "expired", "mail", "expired"),
			}, ""), "mail",
		},
		"moved on from its error queue": {
			"archive", with(amqp.Table{"NServiceBus.FailedQ": "mail", "x-death": deaths("error", "expired")}, ""),
			"mail",
		},
		"already home": {"mail", with(amqp.Table{"NServiceBus.FailedQ": "mail"}, ""), ""},
	} {
		equal(t, name, parse(framework.NewReader(shop), c.queue, c.m).Origin, c.want)
	}
}
