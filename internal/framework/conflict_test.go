package framework_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

func death(queue, reason, key string) amqp.Table {
	return amqp.Table{"queue": queue, "reason": reason, "time": noon, "exchange": "shop", "routing-keys": []any{key}}
}

// arrived is a message that reached its queue with an "exchange key" address.
func arrived(address string, headers amqp.Table, deaths ...any) message.Message {
	m := with(maps.Clone(headers), "")
	m.Exchange, m.Key, _ = strings.Cut(address, " ")
	if len(deaths) > 0 {
		m.Headers["x-death"] = deaths
	}
	return m
}

// verdict is the origin, or else why there is none.
func verdict(r *framework.Reader, m message.Message) string {
	l := parse(r, "error", m)
	return l.Origin + l.Failure.Ambiguous
}

var depot = vhost{
	"billing": {"shop paid", "-> dlx "}, "shipping": {"shop packed", "-> dlx "}, "returns": {"-> errors error.paid"},
	"unguarded": nil, "wait": {"parks", "-> dlx "}, "old-error": {"parks", "-> dlx "}, "error": {"parks"},
}

// Each of these says that the message failed in billing, with the error "old".
var fromBilling = map[string]amqp.Table{
	"Spring AMQP": {"x-original-exchange": "shop", "x-original-routingKey": "paid", "x-exception-message": "old"},
	"NServiceBus": {"NServiceBus.FailedQ": "billing", "NServiceBus.ExceptionInfo.Message": "old"},
	"MassTransit": {"MT-Fault-InputAddress": "rabbitmq://mq/billing", "MT-Fault-Message": "old"},
	"Rebus":       {"rbs2-source-queue": "billing", "rbs2-error-details": "old"},
	"Wolverine":   {"original-destination": "rabbitmq://queue/billing", "exception-message": "old"},
	"Watermill":   {"topic_poisoned": "billing", "reason_poisoned": "old"},
	"Rascal":      {"rascal": amqp.Table{"originalQueue": "billing", "error": amqp.Table{"message": "old"}}},
	"Sneakers": {
		"retry_info": `{"error":"old","properties":{"headers":{"x-death":[{"queue":"billing","reason":"rejected"}]}}}`,
	},
	"in-house": {"x-from": "billing", "x-why": "old"},
}

func TestTheNewerOfADeathAndAFrameworksHeadersGivesTheOrigin(t *testing.T) {
	r := framework.NewReader(depot, framework.Convention{Origin: "x-from", Error: "x-why"})
	rejected := death("shipping", "rejected", "packed")
	for name, headers := range fromBilling {
		t.Run(name, func(t *testing.T) {
			l := parse(r, "error", arrived("dlx packed", headers, rejected))
			equal(t, "dead-lettered last", []string{l.Origin, l.Exchange, l.Key, l.ErrorText()},
				[]string{"shipping", "shop", "packed", ""})
			equal(t, "its time", l.DiedAt, noon)

			l = parse(r, "error", arrived(" error", headers, rejected))
			equal(t, "parked last", []string{l.Origin, l.ErrorText()}, []string{"billing", "old"})

			l = parse(r, "error", arrived("dlx paid", headers, death("billing", "rejected", "paid"), rejected))
			equal(t, "both agree", []string{l.Origin, l.ErrorText()}, []string{"billing", "old"})

			l = parse(r, "error", arrived(" error", headers, death("unguarded", "rejected", "packed")))
			equal(t, "nothing tells", []string{l.Origin, l.Failure.Ambiguous}, []string{
				"", "x-death says that it failed in unguarded and the " + name + " headers say billing, " +
					"and nothing shows which is newer",
			})
		})
	}
}

func TestEvidenceOfWhichFailureIsNewer(t *testing.T) {
	const unknown = "nothing shows which is newer"
	parkedAt := func(after time.Duration) amqp.Table {
		return amqp.Table{"NServiceBus.FailedQ": "billing", "NServiceBus.TimeOfFailure": noon.Add(after)}
	}
	spring, rebus := fromBilling["Spring AMQP"], fromBilling["Rebus"]
	rejected, repeated := death("shipping", "rejected", "packed"), death("shipping", "rejected", "packed")
	repeated["count"] = int64(4)
	envelope := message.Message{
		Publishing: frameworktest.EasyNetQEnvelope(`{"Queue":"billing","RoutingKey":""}`), Exchange: "dlx", Key: "packed",
	}
	envelope.Headers = amqp.Table{"x-death": []any{rejected}}

	for name, c := range map[string]struct {
		routes framework.Routes
		m      message.Message
		want   string
	}{
		"a later death, moved since":     {depot, arrived(" error", parkedAt(-time.Hour), rejected), "shipping"},
		"a later parking, by the DLX":    {depot, arrived("dlx packed", parkedAt(time.Hour), rejected), "billing"},
		"times without the API":          {nil, arrived(" error", parkedAt(-time.Hour), rejected), "shipping"},
		"times within a clock's error":   {depot, arrived("dlx packed", parkedAt(time.Second), rejected), "shipping"},
		"only the first death has times": {depot, arrived("dlx packed", parkedAt(time.Hour), repeated), "shipping"},
		"no times and no API":            {nil, arrived(" error", rebus, rejected), unknown},
		"a queue that is gone":           {depot, arrived(" error", rebus, death("gone", "rejected", "k")), unknown},
		"the DLX with another key":       {depot, arrived("dlx error.paid", spring, rejected), "billing"},
		"Spring's own key": {
			depot, arrived("x error.paid", spring, death("gone", "rejected", "k")), "billing",
		},
		"Spring's key, passed on": {
			depot, arrived("dlx error.paid", spring, death("shipping", "rejected", "error.paid")), "shipping",
		},
		"one address for both": {
			depot, arrived("errors error.paid", spring, death("returns", "rejected", "k")), unknown,
		},
		"a work queue's delivery limit": {
			depot, arrived("dlx k", rebus, death("shipping", "delivery_limit", "k")), "shipping",
		},
		"an expiry in a work queue": {depot, arrived("dlx k", rebus, death("shipping", "expired", "k")), "shipping"},
		"an expiry in a lane":       {depot, arrived("dlx k", rebus, death("wait", "expired", "k")), "billing"},
		"an error queue overflowed": {depot, arrived("dlx k", rebus, death("old-error", "maxlen", "k")), "billing"},
		"a lane after a rejection": {
			depot, arrived("dlx k", rebus, death("wait", "expired", "k"), rejected), unknown,
		},
		"an envelope was rejected": {depot, envelope, "billing"},
		"headers that name no queue": {
			depot, arrived("dlx packed", amqp.Table{"x-original-routingKey": "lost"}, rejected), "shipping",
		},
	} {
		if got := verdict(framework.NewReader(c.routes), c.m); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
