package acceptance

import (
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestPublishSendsOneMessageAsItWasTyped(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Exchange("orders", "topic", nil)
	for _, queue := range []string{"a", "b"} {
		v.Queue(queue)
		v.Bind("orders", "order.*", queue)
	}
	u := newUser(t, v)
	publish := []string{
		"publish", "orders", "order.paid", "--body", "hello", "-H", "n:=3", "-H", "s=3", "-H", "ok:=true",
		"-P", "priority=4", "-P", "message-id=m1", "-P", "timestamp=2026-03-01T04:00:00Z",
	}
	u.run(exitRefused, publish...).says("no terminal")
	u.run(exitRefused, append(publish, "--yes", "--read-only")...).says("read-only")
	u.run(exitDone, append(publish, "--dry-run")...).says("Reaches 2 queues: a, b")
	u.run(exitUsage, append(publish, "-P", "colour=red")...).says("no such property")
	u.run(exitFailed, "publish", "orders", "other", "--body", "", "--yes").says("order.*", "no queue would take")
	u.run(exitFailed, "publish", "ordrs", "order.paid", "--body", "", "--yes").says("Similar names: orders")
	u.run(exitDone, "history", u.runID(publish...)).says("publish")
	want := amqp.Publishing{
		Body: []byte("hello"), Headers: amqp.Table{"n": int64(3), "s": "3", "ok": true}, Priority: 4, MessageId: "m1",
		DeliveryMode: amqp.Persistent, Timestamp: time.Unix(1772337600, 0),
	}
	for _, queue := range []string{"a", "b"} {
		if d := v.Drain(queue, 1)[0]; !reflect.DeepEqual(bt.AsPublished(d), want) || d.RoutingKey != "order.paid" {
			t.Errorf("%s has %#v", queue, bt.AsPublished(d))
		}
	}

	piped := u.command("publish", "amq.default", "a", "--yes")
	piped.Stdin = strings.NewReader("\x00\xff\n")
	bt.Must(t, piped.Run())
	if body := v.Drain("a", 1)[0].Body; string(body) != "\x00\xff\n" {
		t.Errorf("the body is %q", body)
	}
}

func TestPublishFailsIfNothingTakesTheMessage(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("full", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	u := newUser(t, v)
	u.run(exitFailed, "publish", "", "full", "--body", "x", "--yes").says("no room")
	u.run(exitFailed, "publish", "amq.topic", "k", "--body", "x", "--yes", "--api", "http://"+refusingPort(t))
}
