//go:build chaos

package acceptance

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestChaosQueuesListsFiveThousandInPages(t *testing.T) {
	n := brokertest.StartNode(t, node.Options{}) // ending a node is quicker than deleting the queues
	v := &brokertest.Vhost{Broker: brokertest.On(n), Name: "/"}
	conn, err := amqp.Dial(v.AMQP())
	brokertest.Must(t, err)
	ch, err := conn.Channel()
	brokertest.Must(t, err)
	want := make([]string, 5000)
	for i := range want {
		want[i] = fmt.Sprintf("q%04d", i)
		_, err := ch.QueueDeclare(want[i], false, false, true, false, nil)
		brokertest.Must(t, err)
	}
	u := newUser(t, v)
	var pages atomic.Int64
	u.throughProxy(v, func(r *http.Response) error {
		if r.Request.URL.Query().Has("page") {
			pages.Add(1)
		}
		return nil
	})
	requireLines(t, u.listQueues("name"), want...)
	if pages.Load() != 10 {
		t.Errorf("%d pages were asked for", pages.Load())
	}
}

func TestChaosQueuesAndDescribeShowWhoIsOffline(t *testing.T) {
	first := brokertest.StartNode(t, node.Options{})
	second := brokertest.StartNode(t, node.Options{Join: first})
	third := brokertest.StartNode(t, node.Options{Join: first})
	v := brokertest.On(first).NewVhost(t)
	v.Queue("work", brokertest.Type("quorum"))
	v.Publish("", "work", brokertest.Numbered(5)...)
	u, describe := newUser(t, v), []string{"describe", "work"}
	u.eventuallySays(describe, "5 ready, 0 unacked", first.Name+" online, leader", second.Name+" online",
		third.Name+" online")

	third.Kill()
	u.eventuallySays(describe, "5 ready", third.Name+" ✗ offline", second.Name+" online")
	u.eventuallySays([]string{"queues"}, "work quorum 5 ", "✗ 2 of 3 online")

	second.Kill()
	u.eventuallySays(describe, "? ready, ? unacked", "✗ down, 1 of 3 online", second.Name+" ✗ offline",
		"Consumers\n unknown")
	requireLines(t, u.listQueues("ready unacked"), "<nil> <nil>")
}
