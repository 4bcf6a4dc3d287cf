package repair

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

func TestAConnectionIsClosedOnlyWhereThatLosesNothing(t *testing.T) {
	limited := func(redelivered int64, arguments amqp.Table) mgmt.Queue {
		return mgmt.Queue{Type: mgmt.Quorum, Arguments: arguments, Redeliver: mgmt.Flow{Total: opt.Some(redelivered)}}
	}
	for name, c := range map[string]struct {
		queue   mgmt.Queue
		autoAck bool
		owned   []string
		want    string
	}{
		"a plain queue":       {},
		"an exclusive queue":  {owned: []string{"replies"}, want: "exclusive queue replies"},
		"auto-delete":         {queue: mgmt.Queue{AutoDelete: true}, want: "last consumer"},
		"auto-ack":            {autoAck: true, want: "auto-ack"},
		"returns to spare":    {queue: limited(19, nil)},
		"perhaps none":        {queue: limited(20, nil), want: "delivery limit"},
		"a place for those":   {queue: limited(20, amqp.Table{"x-dead-letter-exchange": "dlx"})},
		"no room for returns": {queue: mgmt.Queue{Arguments: amqp.Table{"x-max-length": 9}}, want: "no room"},
	} {
		q := c.queue
		q.Name, q.Policies.Known, q.Ready, q.Unacked = "work", true, opt.Some[int64](5), opt.Some[int64](5)
		consumers := []mgmt.Consumer{
			{Queue: "work", Connection: "stuck", AckRequired: !c.autoAck}, {Queue: "work", Connection: "another"},
		}
		got := CloseConnection{Name: "stuck"}.loss("4.2.5", []mgmt.Queue{q}, consumers, c.owned)
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
