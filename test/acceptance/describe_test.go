package acceptance

import (
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/streamtest"
)

func TestDescribeAQueue(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Policy("work", rabbithole.PolicyDefinition{"dead-letter-exchange": "amq.fanout", "max-length": 5000})
	v.Did(v.Admin.PutOperatorPolicy(v.Name, "cap", rabbithole.OperatorPolicy{
		Pattern: "^work$", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"max-length": 1000},
	}))
	v.Queue("work", brokertest.Type("quorum"), amqp.Table{
		"x-message-ttl": 9_000_000, "x-max-length": 2000, "x-single-active-consumer": true, "owner": "billing",
	})
	v.Queue("held")
	v.Bind("amq.topic", "order.*", "work")
	v.Bind("amq.fanout", "", "held")
	v.Publish("", "work", brokertest.Numbered(7)...)
	holdMessages(t, v, "work", 3)
	holdMessages(t, v, "work", 0)

	u := newUser(t, v)
	u.eventuallySays([]string{"describe", "work"}, "work quorum queue in vhost "+v.Name, "4 ready, 3 unacked",
		"online, leader",
		"dead-letter-exchange amq.fanout policy for-work", "message-ttl 2 h 30 min argument",
		"max-length 1,000 operator policy cap, over the argument's 2000", "owner billing",
		"guest 3 3 manual active", "guest unlimited 0 manual standby", "order.* ◀─ amq.topic", "─▶ held DLQ")
	u.run(exitDone, "describe", "held").says("dead-letter queue for work", "no dead-letter exchange")

	var got struct {
		Queue    struct{ Settings, Members, Subscribers []listedQueue }
		Exchange any
	}
	u.run(exitDone, "describe", "work", "-o", "json").decode(&got)
	var settings []string
	for _, s := range got.Queue.Settings {
		if s["name"] == "max-length" || s["name"] == "message-ttl" {
			settings = append(settings, s.pick("name", "value", "source", "policy"))
		}
	}
	requireLines(t, settings, "message-ttl 9e+06 argument ", "max-length 1000 operator policy cap")
	if q := got.Queue; got.Exchange != nil || len(q.Subscribers) != 2 ||
		q.Members[0].pick("leader", "online") != "true true" {
		t.Errorf("got %+v", got)
	}
}

func TestDescribeSaysWhenConsumersAreHidden(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work")
	holdMessages(t, v, "work", 0)
	u, describe := newUser(t, v), []string{"describe", "work"}
	u.eventuallySays(describe, "guest unlimited")
	u.logInAs(v, v.User(rabbithole.Permissions{}, "management"))
	u.eventuallySays(describe, "1, not listed").says("lists 0 of 1 consumer", "monitoring tag")
}

func TestDescribeAnExchangeAndAQueueOfOneName(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("orders", "fanout", amqp.Table{"alternate-exchange": "gone"})
	v.Queue("orders")
	v.Bind("orders", "", "orders")
	u := newUser(t, v)
	u.run(exitDone, "describe", "orders").closeUp().
		says("orders classic queue", "orders fanout exchange", "alternate gone, by argument", "gone ✗ no such exchange")
	u.run(exitDone, "describe", "amq.default").says("(default exchange)", "every queue")
	u.run(exitFailed, "describe", "ordrs").says(`"ordrs" was not found`, "Similar names: orders")
	u.run(exitFailed, "describe", strings.Repeat("x", 100_000)).says("was not found", "bolthole graph")
}

func TestDescribeASuperStream(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Exchange("invoices", "direct", amqp.Table{"x-super-stream": true})
	for i, region := range []string{"emea", "amer", "apac"} {
		v.Queue("invoices-"+region, brokertest.Type("stream"), amqp.Table{"x-max-age": "7D"})
		brokertest.Must(t, v.Ch.QueueBind("invoices-"+region, region, "invoices", false, amqp.Table{
			"x-stream-partition-order": i,
		}))
		v.Publish("invoices", region, brokertest.Numbered([]int{80, 15, 5}[i])...)
	}
	u := newUser(t, v)
	u.eventuallySays([]string{"describe", "invoices"}, "super stream", "100 in 3 partitions, skew 2.4×",
		"LEADER\n invoices-emea emea 80 80%")
	u.run(exitDone, "queues").closeUp().says("invoices super 100 skew 2.4×\n invoices-emea stream 80")
	u.run(exitDone, "queues", "-o", "json").says(`"skew": 2.4`)
	o := u.run(exitDone, "describe", "invoices-apac").closeUp().
		says("5 kept", "partition of super stream invoices", "max-age 7 d argument", "max-length-bytes none")
	if o.stderr != "" {
		t.Errorf("without the stream plugin: %s", o.stderr)
	}
}

func TestDescribeAStreamsReadersWithOffsetsAndLag(t *testing.T) {
	t.Parallel()
	opts, port := streamtest.Options(t)
	v := brokertest.On(brokertest.StartNode(t, opts)).NewVhost(t)
	v.Queue("events", brokertest.Type("stream"))
	for _, m := range brokertest.Numbered(50) { // a chunk each
		v.Publish("", "events", m)
	}
	reader := streamtest.Subscribe(t, port, v.Name, "events", "billing", 10)
	ch := v.Channel()
	brokertest.Must(t, ch.Qos(1, 0, false))
	_, err := ch.Consume("events", "over-amqp", false, false, false, false, nil)
	brokertest.Must(t, err)

	u, describe := newUser(t, v), []string{"describe", "events"}
	o := u.eventuallySays(describe, "billing 127.0.0.1 billing 10 39 active", "over-amqp ? ? active",
		"Offsets need the stream protocol")
	if strings.Count(o.stdout, " active\n") != 2 {
		t.Errorf("two readers are listed as:\n%s", o.stdout)
	}
	reader.Store(7)
	if v.AtLeast(3, 13) {
		u.eventuallySays(describe, "Stored offsets\n NAME OFFSET\n billing 7\n")
	}
	// The stored offset is now the stream's last entry, and no message.
	u.eventuallySays(describe, "51 kept")
	u.run(exitDone, "peek", "events", "--from", "last").says(`{"n":49}`)
}
