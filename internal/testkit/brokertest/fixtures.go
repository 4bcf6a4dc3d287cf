package brokertest

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

// QueueTypes are the types that dead letters are kept in.
var QueueTypes = []string{"classic", "quorum"}

// Did checks the result of a call on Admin.
func (v *Vhost) Did(resp *http.Response, err error) {
	v.t.Helper()
	Must(v.t, err)
	_ = resp.Body.Close()
}

// Queue declares a durable queue, with the arguments of all the tables.
func (v *Vhost) Queue(name string, args ...amqp.Table) {
	v.t.Helper()
	all := amqp.Table{}
	for _, table := range args {
		maps.Copy(all, table)
	}
	_, err := v.Ch.QueueDeclare(name, true, false, false, false, all)
	Must(v.t, err)
}

// Type is the argument that sets a queue's type.
func Type(kind string) amqp.Table { return amqp.Table{"x-queue-type": kind} }

// DeadLettersTo are the arguments that dead-letter straight to a queue.
func DeadLettersTo(queue string) amqp.Table {
	return amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

// Exchange declares a durable exchange.
func (v *Vhost) Exchange(name, kind string, args amqp.Table) {
	v.t.Helper()
	Must(v.t, v.Ch.ExchangeDeclare(name, kind, true, false, false, false, args))
}

// Bind binds a queue to an exchange.
func (v *Vhost) Bind(exchange, key, queue string) {
	v.t.Helper()
	Must(v.t, v.Ch.QueueBind(queue, key, exchange, false, nil))
}

// Policy applies a policy to one queue.
func (v *Vhost) Policy(queue string, definition rabbithole.PolicyDefinition) {
	v.t.Helper()
	v.Did(v.Admin.PutPolicy(v.Name, "for-"+queue, rabbithole.Policy{
		Pattern: "^" + regexp.QuoteMeta(queue) + "$", ApplyTo: "queues", Definition: definition,
	}))
}

// Publish sends messages and waits for their confirms.
func (v *Vhost) Publish(exchange, key string, messages ...amqp.Publishing) {
	v.t.Helper()
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		var err error
		confirms[i], err = v.Ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
		Must(v.t, err)
	}
	for _, c := range confirms {
		if !c.Wait() {
			v.t.Fatalf("a publish to %q with key %q was not confirmed", exchange, key)
		}
	}
}

// Numbered returns persistent messages with the ids "0", "1", ... and bodies {"n":0}, ...
func Numbered(count int) []amqp.Publishing {
	messages := make([]amqp.Publishing, count)
	for n := range messages {
		messages[n] = amqp.Publishing{
			MessageId: strconv.Itoa(n), DeliveryMode: amqp.Persistent,
			ContentType: "application/json", Body: fmt.Appendf(nil, `{"n":%d}`, n),
		}
	}
	return messages
}

// Depth is a queue's ready count now.
func (v *Vhost) Depth(queue string) int {
	v.t.Helper()
	q, err := v.Ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	Must(v.t, err)
	return q.Messages
}

// WaitDepth waits until a queue has exactly this many ready messages.
func (v *Vhost) WaitDepth(queue string, want int) {
	v.t.Helper()
	got := 0
	defer func() {
		if got != want {
			v.t.Logf("%s holds %d", queue, got)
		}
	}()
	Eventually(v.t, fmt.Sprintf("%s holds %d", queue, want), func() bool { got = v.Depth(queue); return got == want })
}

// Drain waits until a queue holds exactly count messages, then removes and returns them.
func (v *Vhost) Drain(queue string, count int) []amqp.Delivery {
	v.t.Helper()
	v.WaitDepth(queue, count)
	return v.take(queue, count, func(d amqp.Delivery) error { return d.Ack(false) })
}

// Reject dead-letters the first count messages of a queue, as a failing consumer would.
func (v *Vhost) Reject(queue string, count int) []amqp.Delivery {
	v.t.Helper()
	return v.take(queue, count, func(d amqp.Delivery) error { return d.Reject(false) })
}

func (v *Vhost) take(queue string, count int, settle func(amqp.Delivery) error) []amqp.Delivery {
	v.t.Helper()
	taken := make([]amqp.Delivery, 0, count)
	for len(taken) < count {
		batch := min(count-len(taken), 10_000)
		ch := v.Channel()
		Must(v.t, ch.Qos(batch, 0, false))
		Must(v.t, ch.Tx()) // one settle command, which closing the channel cannot drop
		deliveries, err := ch.Consume(queue, "take", false, false, false, false, nil)
		Must(v.t, err)
		for range batch {
			d := Receive(v.t, deliveries)
			taken = append(taken, d)
			Must(v.t, settle(d))
		}
		Must(v.t, ch.Cancel("take", false))
		Must(v.t, ch.TxCommit())
		Must(v.t, ch.Close())
	}
	return taken
}

// MessageIDs lists the message_id of each delivery.
func MessageIDs(deliveries []amqp.Delivery) []string {
	ids := make([]string, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.MessageId
	}
	return ids
}
