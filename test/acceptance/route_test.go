package acceptance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestRouteExplainsEachHopAndPublishesNothing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("events", "topic", amqp.Table{"alternate-exchange": "amq.fanout"})
	v.Exchange("review", "headers", nil)
	v.Exchange("hash", "x-consistent-hash", nil)
	queues := []string{"audit", "ledger", "stray", "third-try"}
	for _, name := range queues {
		v.Queue(name)
	}
	v.Bind("events", "payment.*", "ledger")
	v.Bind("events", "audit.#", "audit")
	v.Bind("amq.fanout", "", "stray")
	brokertest.Must(t, v.Ch.ExchangeBind("review", "payment.#", "events", false, nil))
	brokertest.Must(t, v.Ch.ExchangeBind("hash", "audit.all", "events", false, nil))
	brokertest.Must(t, v.Ch.QueueBind("third-try", "", "review", false, amqp.Table{"attempt": 3}))

	u := newUser(t, v)
	for _, c := range []struct{ args, json, text string }{
		{"events payment.made -H attempt:=3", "[ledger third-try] true", "all(attempt=3) ─▶ third-try"},
		{"events payment.made -H attempt=3", "[ledger] true", "write attempt:=3"},
		{"events payment.made --header BCC=audit.x", "[audit ledger] true", "audit.# (BCC audit.x) ─▶ audit"},
		{"events paymnet.made", "[stray] true", "The nearest:\n BINDING TO\n payment.* ledger"},
		{
			"events audit.all", "[audit] false",
			"and perhaps more:\n exchange \"hash\" has the type \"x-consistent-hash\", which cannot be simulated",
		},
		{"hash k", "[] false", "Where it goes is unknown"},
		{"review", "[] true", "no header attempt"},
		{"amq.default ledger -H CC=audit", "[audit ledger] true", "CC audit ─▶ audit"},
		{"amq.direct k", "[] true", "Reaches no queue"},
	} {
		args := append([]string{"route"}, strings.Fields(c.args)...)
		var got listedQueue
		u.run(exitDone, append(args, "-o", "json")...).decode(&got)
		requireLines(t, []string{got.pick("version", "queues", "complete")}, "1 "+c.json)
		u.run(exitDone, args...).closeUp().says(c.text)
	}
	for _, name := range queues {
		v.WaitDepth(name, 0)
	}
}

func TestRouteRefusesBadInput(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work")
	u := newUser(t, v)
	u.run(exitFailed, "route", "amq.topik", "k").says("was not found", "amq.topic")
	u.run(exitFailed, "route", "work", "k", "--vhost", v.Name).
		says("That is a queue", "bolthole graph work --vhost "+v.Name)
	u.run(exitUsage, "route", "amq.topic").says("routes by key")
	u.run(exitUsage, "route", "amq.topic", strings.Repeat("k", 256)).says("at most 255")
	u.run(exitUsage, "route", "amq.topic", "k", "--header", "region").says("NAME=TEXT")
}
