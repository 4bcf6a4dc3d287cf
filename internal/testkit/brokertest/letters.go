package brokertest

import (
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

// EachType runs a test in parallel for each of QueueTypes, in a vhost of its own.
func EachType(t *testing.T, test func(t *testing.T, v *Vhost, kind string)) {
	t.Parallel()
	for _, kind := range QueueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, New(t), kind)
		})
	}
}

// WorkAndDLQ declares the classic queue "work", which dead-letters to "dlq".
func (v *Vhost) WorkAndDLQ(dlq ...amqp.Table) {
	v.t.Helper()
	if v.AtLeast(4, 3) { // there the default limit makes a quorum "dlq" unsafe to read
		v.Did(v.Admin.PutPolicy(v.Name, "no-default-limit", rabbithole.Policy{
			Pattern: "^dlq$", ApplyTo: "quorum_queues", Priority: -1,
			Definition: rabbithole.PolicyDefinition{"delivery-limit": -1},
		}))
	}
	v.Queue("dlq", dlq...)
	v.Queue("work", DeadLettersTo("dlq"))
}

// Fail publishes messages to an empty "work", and rejects them into "dlq".
func (v *Vhost) Fail(exchange, key string, messages ...amqp.Publishing) {
	v.t.Helper()
	before := v.Depth("dlq")
	v.Publish(exchange, key, messages...)
	v.Reject("work", len(messages))
	v.WaitDepth("dlq", before+len(messages))
}

// Expect drains a queue, and requires exactly these message ids in this order.
func (v *Vhost) Expect(queue string, ids ...string) []amqp.Delivery {
	v.t.Helper()
	got := v.Drain(queue, len(ids))
	if !slices.Equal(MessageIDs(got), ids) {
		v.t.Fatalf("%s holds %v, want %v", queue, MessageIDs(got), ids)
	}
	return got
}

// Count returns the ids that Numbered gives, from one up to but not including another.
func Count(from, to int) (ids []string) {
	for n := from; n < to; n++ {
		ids = append(ids, strconv.Itoa(n))
	}
	return ids
}

// EveryType is a message with every property, every header type and a binary body.
func EveryType() amqp.Publishing {
	at := time.Unix(1_700_000_000, 0)
	return amqp.Publishing{
		ContentType: "application/octet-stream", ContentEncoding: "identity", DeliveryMode: amqp.Persistent,
		Priority:      3,
		CorrelationId: "c", ReplyTo: "replies", MessageId: "every", Timestamp: at, Type: "kind", UserId: "guest",
		AppId: "app",
		Body:  []byte{0, 0xff, 0xfe, '\n', 0x1b},
		Headers: amqp.Table{
			"bool": true, "int8": int8(-8), "uint8": uint8(200), "int16": int16(-16), "uint16": uint16(60_000),
			"int32": int32(-32), "uint32": uint32(4e9), "int64": int64(math.MaxInt64), "float32": float32(1.1),
			"float64": 2.2,
			"decimal": amqp.Decimal{Scale: 2, Value: 314}, "string": "héllo", "not-utf8": "a\xff\xfeb",
			"bytes": []byte{1, 2, 0xff},
			"time":  at, "void": nil, "list": []any{int32(1), "two", []any(nil), nil},
			"table": amqp.Table{"inner": amqp.Table{"n": int16(1)}, "empty": amqp.Table{}},
		},
	}
}

// AsPublished returns a delivery as it would be published, less the named headers.
func AsPublished(d amqp.Delivery, without ...string) amqp.Publishing {
	for _, name := range append(without, "x-delivery-count", "x-acquired-count") {
		delete(d.Headers, name)
	}
	return amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode,
		Priority:     d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
		MessageId: d.MessageId,
		Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}

// Post sends a request to the management API that Admin has no call for, and returns the answer.
func (v *Vhost) Post(path, body string) []byte {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), http.MethodPost, v.API+"/api/"+path, strings.NewReader(body))
	Must(v.t, err)
	req.SetBasicAuth("guest", "guest")
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	Must(v.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	Must(v.t, err)
	if resp.StatusCode >= http.StatusMultipleChoices {
		v.t.Fatalf("%s: %s", resp.Status, answer)
	}
	return answer
}

// Return gives each of a queue's first count messages back so many times, as a
// consumer that keeps failing does. Each time counts against a delivery limit.
func (v *Vhost) Return(queue string, count, times int) {
	v.t.Helper()
	depth := v.Depth(queue)
	for range times {
		v.WaitDepth(queue, depth)
		ch := v.Channel()
		Must(v.t, ch.Qos(count, 0, false))
		deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
		Must(v.t, err)
		for range count {
			Receive(v.t, deliveries)
		}
		Must(v.t, ch.Close())
		Eventually(v.t, queue+" has its messages back", func() bool {
			q, err := v.Ch.QueueDeclarePassive(queue, true, false, false, false, nil)
			Must(v.t, err)
			return q.Consumers == 0
		})
	}
}

// Needs skips a test of something that RabbitMQ does only from this version on.
func (v *Vhost) Needs(major, minor int) {
	v.t.Helper()
	if !v.AtLeast(major, minor) {
		v.t.Skipf("it is about RabbitMQ %d.%d and later", major, minor)
	}
}

// NeedsRenewal skips a test of renewal where a look costs no return, so that nothing is renewed.
func (v *Vhost) NeedsRenewal() {
	v.t.Helper()
	if v.AtLeast(4, 3) {
		v.t.Skip("from RabbitMQ 4.3 nothing is renewed")
	}
}

// WasRead reports whether a message that Fail put in "dlq" has been delivered
// from there before. From RabbitMQ 4.3 its rejection makes it look so once.
func (v *Vhost) WasRead(d amqp.Delivery) bool {
	count, _ := d.Headers["x-acquired-count"].(int64)
	return d.Redelivered && (!v.AtLeast(4, 3) || count > 1)
}
