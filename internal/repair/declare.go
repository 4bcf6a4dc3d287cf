package repair

import (
	"context"
	"fmt"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Declare binds a queue to an exchange. A new exchange is a fanout, and a new queue is a classic one, which has no
// delivery limit. Both are durable.
type Declare struct {
	Vhost                 string
	Exchange, Queue       string
	NewExchange, NewQueue bool
	Keys                  []string
}

// Command imports definitions, since rabbitmqctl has no other way to bind.
func (d Declare) Command() string {
	type entry = map[string]any
	definitions := map[string][]entry{}
	if d.NewExchange {
		definitions["exchanges"] = []entry{{
			"vhost": d.Vhost, "name": d.Exchange, "type": "fanout", "durable": true, "auto_delete": false,
			"arguments": entry{},
		}}
	}
	if d.NewQueue {
		definitions["queues"] = []entry{{
			"vhost": d.Vhost, "name": d.Queue, "durable": true, "auto_delete": false,
			"arguments": entry{"x-queue-type": "classic"},
		}}
	}
	for _, key := range d.Keys {
		definitions["bindings"] = append(definitions["bindings"], entry{
			"vhost": d.Vhost, "source": d.Exchange, "destination": d.Queue, "destination_type": "queue",
			"routing_key": key, "arguments": entry{},
		})
	}
	// From a pipe, rabbitmqctl 3.13 waits for ever. As root it turns into another user, who must be able to
	// read the file.
	return strings.Join([]string{
		`defs=$(mktemp)`, `chmod a+r "$defs"`, safe.Command("printf", "%s", toJSON(definitions)) + ` >"$defs"`,
		`rabbitmqctl import_definitions "$defs"`, `rm "$defs"`,
	}, " && ")
}

// Changes has one for each thing that is made.
func (d Declare) Changes() (changes []journal.Change) {
	add := func(holds bool, subject, after string) {
		if holds {
			changes = append(changes, journal.Change{Subject: subject, Before: absent, After: after})
		}
	}
	add(d.NewQueue, "queue "+d.Queue, "classic, durable")
	add(d.NewExchange, "exchange "+d.Exchange, "fanout, durable")
	for _, key := range d.Keys {
		add(true, fmt.Sprintf("the binding from exchange %s to queue %s", d.Exchange, d.Queue),
			fmt.Sprintf("with key %q", key))
	}
	return changes
}

// check leaves permissions to the broker, which shows them only to an administrator.
func (Declare) check(context.Context, *broker.Client) error { return nil }

func (d Declare) apply(ctx context.Context, c *broker.Client) (err error) {
	api := mgmt.Of(c.InVhost(d.Vhost))
	if d.NewQueue {
		err = api.DeclareClassicQueue(ctx, d.Queue)
	}
	if d.NewExchange && err == nil {
		err = api.DeclareFanout(ctx, d.Exchange)
	}
	for i := 0; err == nil && i < len(d.Keys); i++ {
		err = api.Bind(ctx, d.Exchange, d.Keys[i], d.Queue)
	}
	return err
}
