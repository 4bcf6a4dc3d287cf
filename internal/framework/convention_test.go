package framework_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
)

func TestConventionNamesHeadersAndFields(t *testing.T) {
	const oneAttempt = "one attempt only: the retry count is inside JSON ("
	for name, c := range map[string]struct {
		origin, err, retries string
		headers, restored    amqp.Table
		body                 string
		warnings             []string
	}{
		"headers": {
			origin: "from", err: "why", retries: "tries",
			headers: amqp.Table{"from": "mail", "why": "full", "tries": "4"}, restored: amqp.Table{
				"from": "mail", "why": "full",
			},
		},
		"headers with dots": {
			origin: "acme.from", err: "acme.why", retries: "acme.tries",
			headers:  amqp.Table{"acme.from": "mail", "acme.why": "full", "acme.tries": int32(4)},
			restored: amqp.Table{"acme.from": "mail", "acme.why": "full"},
		},
		"a table": {
			origin: "acme.from", err: "acme.why", retries: "acme.tries",
			headers:  amqp.Table{"acme": amqp.Table{"from": "mail", "why": "full", "tries": int32(4)}},
			restored: amqp.Table{"acme": amqp.Table{"from": "mail", "why": "full"}},
		},
		"JSON in a header": {
			origin: "acme.from", err: "acme.why", retries: "acme.tries",
			headers:  amqp.Table{"acme": `{"from":"mail","why":"full","tries":4}`},
			restored: amqp.Table{"acme": `{"from":"mail","why":"full","tries":4}`},
			warnings: []string{oneAttempt + "acme.tries), which is not rewritten"},
		},
		"the body, where the last of a list counts": {
			origin: "json.meta.from", err: "json.errors.text", retries: "json.meta.tries",
			body:     `{"meta":{"from":"mail","tries":4},"errors":[{"text":"slow"},{"text":"full"}]}`,
			restored: amqp.Table{}, warnings: []string{oneAttempt + "meta.tries), which is not rewritten"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := framework.NewReader(nil, framework.Convention{Origin: c.origin, Error: c.err, Retries: c.retries})
			m := with(c.headers, c.body)
			equal(t, "failure", r.Read("dead", m), framework.Failure{
				Framework: "in-house", Origin: "mail", Error: "full", Retries: 4, HasRetries: true,
			})
			got, restored := restore(r, "dead", m, false)
			equal(t, "headers", got.Headers, c.restored)
			equal(t, "body", string(got.Body), c.body)
			equal(t, "warnings", restored.Warnings, c.warnings)
			equal(t, "another message", r.Read("dead", with(amqp.Table{"other": "x"}, `{"n":1}`)), framework.Failure{})
		})
	}
}

func TestConventionOutranksTheFramework(t *testing.T) {
	r := framework.NewReader(shop, framework.Convention{Name: "acme", Origin: "x-queue", Error: "x-why"})
	m := spring("shop", "placed", "")
	m.Headers["x-queue"], m.Headers["x-why"] = "audit", "over the limit"
	m.Headers["x-exception-stacktrace"] = named(t, "Spring AMQP").Parked.Headers["x-exception-stacktrace"]

	l := parse(r, "error", m)
	equal(t, "read", []string{l.Failure.Framework, l.Origin, l.Key, l.Failure.Ambiguous, l.ErrorText()},
		[]string{"acme", "audit", "placed", "", "over the limit"})
	got, _ := restore(r, "error", m, false)
	equal(t, "headers", got.Headers, amqp.Table{"x-queue": "audit", "x-why": "over the limit"})
}
