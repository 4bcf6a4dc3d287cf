//go:build linux

package chaos

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The message ids of what is not a dead letter.
const (
	filler  = "filler" // from another application
	endMark = "end"
)

// census says where the copies of each message are.
type census map[int][]place

// in counts the copies in one place.
func (c census) in(p place) (copies int) {
	for _, places := range c {
		for _, found := range places {
			if found == p {
				copies++
			}
		}
	}
	return copies
}

// duplicates counts a message's extra copies. One in a rescue file is only kept
// in case, and one in a bystander is what its binding asked for.
func (c census) duplicates(n int) int {
	return max(0, len(slices.DeleteFunc(slices.Clone(c[n]), func(p place) bool {
		return p == rescue || p == bystander
	}))-1)
}

func (tr *trial) note(p place, m amqp.Publishing) {
	if m.MessageId == filler {
		return
	}
	n, err := strconv.Atoi(m.MessageId)
	if err != nil || !bytes.Equal(m.Body, deadLetter(n).Body) {
		tr.t.Errorf("message %q in the %s is damaged: %q", m.MessageId, p, m.Body)
	}
	tr.census[n] = append(tr.census[n], p)
	if p == source {
		tr.order = append(tr.order, n)
	}
}

// awaitGoodbye waits until nothing that the run sent can still arrive.
func (tr *trial) awaitGoodbye() {
	brokertest.Eventually(tr.t, "the broker has closed the run's connections", func() bool {
		open, err := tr.v.Admin.ListConnectionsOfUser(tr.user)
		return err == nil && len(open) == 0
	})
}

// takeCensus finds every copy.
func (tr *trial) takeCensus() {
	tr.awaitGoodbye()
	if tr.v.Conn.IsClosed() {
		tr.v.Reconnect()
	}
	tr.collectQueue(source, sourceQueue)
	if !tr.targetGone {
		tr.collectQueue(target, targetQueue)
	}
	if tr.bystander {
		tr.collectQueue(bystander, bystanderQueue)
	}
	tr.collectFiles(backup, "backups")
	tr.collectFiles(rescue, "rescued")
}

// collectQueue takes a queue's messages, up to one that it publishes once nobody else holds any.
func (tr *trial) collectQueue(p place, queue string) {
	ch := tr.v.Channel()
	defer ch.Close()
	deliveries, err := ch.Consume(queue, "", true, false, false, false, nil)
	brokertest.Must(tr.t, err)
	// A quorum queue counts a cancelled consumer that still holds messages, and none while it has no leader.
	brokertest.Eventually(tr.t, queue+" has no other consumer", func() bool {
		q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		brokertest.Must(tr.t, err)
		return q.Consumers == 1 && q.Messages == 0
	})
	brokertest.Eventually(tr.t, queue+" has room for one more", func() bool {
		confirm, err := tr.v.Ch.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{MessageId: endMark})
		brokertest.Must(tr.t, err)
		return confirm.Wait()
	})
	for d := brokertest.Receive(tr.t, deliveries); d.MessageId != endMark; d = brokertest.Receive(tr.t, deliveries) {
		tr.note(p, message.FromDelivery(&d).Publishing)
	}
}

func (tr *trial) collectFiles(p place, folder string) {
	for _, path := range tr.stateFiles(folder) {
		text, err := os.ReadFile(path)
		brokertest.Must(tr.t, err)
		if tr.run.wait() == killed { // it may have been writing a line, of a message that it had not yet acked
			text = text[:bytes.LastIndexByte(text, '\n')+1]
		}
		if len(text) > 0 {
			brokertest.Must(tr.t, message.ReadAll(bytes.NewReader(text), func(r message.Record) error {
				tr.note(p, r.Publishing)
				return nil
			}))
		}
	}
}
