//go:build linux

package chaos

import (
	"bytes"
	"net/url"
	"os"
	"slices"
	"strconv"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/brokertest"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// filler is the message_id of what other applications publish.
const filler = "filler"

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

// duplicates counts a message's extra copies. One in a rescue file is only kept in case.
func (c census) duplicates(n int) int {
	return max(0, len(slices.DeleteFunc(slices.Clone(c[n]), func(p place) bool { return p == rescue }))-1)
}

func (tr *trial) note(p place, m amqp.Publishing) {
	if m.MessageId == filler {
		return
	}
	n, err := strconv.Atoi(m.MessageId)
	if err != nil || !bytes.Equal(m.Body, deadLetter(n).Body) {
		tr.t.Errorf("message %q in the %s is damaged: %q", m.MessageId, p, m.Body)
	}
	if tr.census[n] = append(tr.census[n], p); p == source {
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
	tr.collectFiles(backup, "backups")
	tr.collectFiles(rescue, "rescued")
}

// collectQueue holds a queue's messages unacked until the broker counts no others, ready or not.
func (tr *trial) collectQueue(p place, queue string) {
	held := 0
	brokertest.Eventually(tr.t, queue+" has given up all its messages", func() bool {
		if ready := tr.v.Depth(queue); ready > 0 {
			ch := tr.v.Channel()
			brokertest.Must(tr.t, ch.Qos(ready, 0, false))
			deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
			brokertest.Must(tr.t, err)
			for range ready {
				d := brokertest.Receive(tr.t, deliveries)
				tr.note(p, message.FromDelivery(&d).Publishing)
			}
			held += ready
		}
		q := tr.describe(queue)
		return q.Status == "running" && q.Messages == held && q.MessagesUnacknowledged == held && tr.v.Depth(queue) == 0
	})
}

// describe asks the queue itself, where the ordinary list is seconds old. It is empty if there is no answer.
func (tr *trial) describe(queue string) rabbithole.QueueInfo {
	queues, _ := tr.v.Admin.ListQueuesWithParametersIn(tr.v.Name, url.Values{"disable_stats": {"true"}, "enable_queue_totals": {"true"}})
	if i := slices.IndexFunc(queues, func(q rabbithole.QueueInfo) bool { return q.Name == queue }); i >= 0 {
		return queues[i]
	}
	return rabbithole.QueueInfo{}
}

func (tr *trial) collectFiles(p place, folder string) {
	for _, path := range tr.stateFiles(folder) {
		text, err := os.ReadFile(path)
		brokertest.Must(tr.t, err)
		if tr.run.wait() == killed { // it may have been writing a line, of a message that it had not yet acked
			text = text[:bytes.LastIndexByte(text, '\n')+1]
		}
		if len(text) > 0 {
			brokertest.Must(tr.t, message.ReadAll(bytes.NewReader(text), func(r message.Record, _ int) error {
				tr.note(p, r.Publishing)
				return nil
			}))
		}
	}
}
