//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp10 "github.com/Azure/go-amqp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// amqp10Session connects with AMQP 1.0, which RabbitMQ speaks without a plugin from 4.0.
func (l *looker) amqp10Session() *amqp10.Session {
	l.Needs(4, 0)
	conn, err := amqp10.Dial(l.t.Context(), l.URL, &amqp10.ConnOptions{HostName: "vhost:" + l.Name})
	bt.Must(l.t, err)
	l.t.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(l.t.Context(), nil)
	bt.Must(l.t, err)
	return session
}

func (l *looker) sendAMQP10(session *amqp10.Session, count int, change func(n int, m *amqp10.Message)) {
	sender, err := session.NewSender(l.t.Context(), "/queues/"+sourceQueue, nil)
	bt.Must(l.t, err)
	for n := range count {
		m := amqp10.NewMessage(deadLetter(n).Body)
		m.Header, m.Properties = &amqp10.MessageHeader{Durable: true},
			&amqp10.MessageProperties{MessageID: strconv.Itoa(n)}
		change(n, m)
		bt.Must(l.t, sender.Send(l.t.Context(), m, nil))
	}
}

// expectAMQP10 requires each of the first count ids.
func (l *looker) expectAMQP10(session *amqp10.Session, count int) (got []*amqp10.Message) {
	l.WaitDepth(sourceQueue, count)
	receiver, err := session.NewReceiver(l.t.Context(), "/queues/"+sourceQueue,
		&amqp10.ReceiverOptions{Credit: int32(count)})
	bt.Must(l.t, err)
	var ids []string
	for range count {
		m, err := receiver.Receive(l.t.Context(), nil)
		bt.Must(l.t, err)
		got, ids = append(got, m), append(ids, fmt.Sprint(m.Properties.MessageID))
	}
	slices.Sort(ids)
	if !slices.Equal(ids, bt.Count(0, count)) {
		l.t.Errorf("the queue holds %v", ids)
	}
	return got
}

func TestNothingIsRenewedWhereAMQP10IsInUse(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	session := l.amqp10Session()
	l.Queue(sourceQueue, quorum, limit(3))
	l.Queue(targetQueue)
	l.sendAMQP10(session, 5, func(_ int, m *amqp10.Message) {
		m.Properties.Subject, m.Properties.To = new("paid"), new("there")
	})
	bt.Eventually(t, "the connection is listed", func() bool {
		open, err := l.Admin.ListVhostConnections(l.Name)
		return err == nil && slices.ContainsFunc(open, func(c rabbithole.ConnectionInfo) bool {
			return c.Protocol == "AMQP 1-0"
		})
	})
	l.run("redrive", sourceQueue, "--to-queue", targetQueue, "--dry-run").exits(exitDone).says("AMQP 1.0", "subject")
	l.peekUntilRefused(sourceQueue, 4, "AMQP 1.0")
	for _, m := range l.expectAMQP10(session, 5) {
		if m.Properties.Subject == nil || m.Properties.To == nil {
			t.Errorf("message %v has lost fields: %+v", m.Properties.MessageID, m.Properties)
		}
	}
}

func TestAMessageThatCrashesTheBrokerIsFoundAndSpared(t *testing.T) {
	t.Parallel()
	for _, kind := range bt.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			l := newLooker(t)
			session := l.amqp10Session()
			l.Queue(sourceQueue, bt.Type(kind))
			l.sendAMQP10(session, 5, func(n int, m *amqp10.Message) {
				if n == 2 {
					m.ApplicationProperties = map[string]any{"trace": amqp10.UUID{1}}
				}
			})
			var seen struct{ Messages []struct{ ID string } }
			first := l.run("peek", sourceQueue, "-o", "json")
			if first.wait() == exitDone {
				first.says(`"scanned": 5`)
				t.Skip("this version converts a UUID")
			}
			first.exits(exitPartial).says("delivers message 3 of dlq", "UUID")
			first.decode(&seen)
			if len(seen.Messages) != 2 {
				t.Errorf("it shows %d of the 2 ahead: %s", len(seen.Messages), first)
			}
			if kind == "quorum" {
				first.says("the order of dlq may have changed")
				for range 21 {
					l.run("peek", sourceQueue).exits(exitRefused).says("delivers message 3 of dlq", "--lift-limit")
				}
			}
			l.expectAMQP10(session, 5)
		})
	}
}

func TestHeadersThatCannotBeDecodedHideNoOtherMessage(t *testing.T) {
	t.Parallel()
	nested := amqp.Table{}
	for range 33 {
		nested = amqp.Table{"in": nested}
	}
	for cause, headers := range map[string]amqp.Table{
		"nested more than 32 deep": nested,
		"more than 8,192 entries":  {"many": make([]any, 9000)},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			l := newLooker(t)
			l.Queue(sourceQueue, quorum, limit(20))
			l.Queue(targetQueue)
			m := deadLetters(5)
			m[2].Headers = headers
			l.Publish("", sourceQueue, m...)
			l.run("peek", sourceQueue).exits(exitPartial).says("message 3 of dlq", cause, idOf(0), idOf(4))
			l.run("redrive", sourceQueue, "--yes").exits(exitPartial).says(cause, "Moved 4 messages")
			l.Expect(targetQueue, "0", "1", "3", "4")

			l.WaitDepth(sourceQueue, 1)
			var left []struct {
				Properties struct{ Headers map[string]any }
			}
			answer := l.Post("queues/"+l.Name+"/dlq/get",
				`{"count": 5, "ackmode": "ack_requeue_false", "encoding": "auto"}`)
			bt.Must(t, json.Unmarshal(answer, &left))
			for name := range headers {
				if len(left) != 1 || left[0].Properties.Headers[name] == nil ||
					strings.Contains(string(answer), "x-bolthole") {
					t.Errorf("what is left is not the original: %.300s", answer)
				}
			}
		})
	}
}
