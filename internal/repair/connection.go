package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// CloseConnection takes their messages back from a client's consumers.
type CloseConnection struct {
	Vhost, Name   string
	Client        string // in words
	ThroughPlugin bool
}

// Command finds the connection's process by its name, which is all that the management API gives. rabbitmqctl lists no
// connection that a plugin makes inside the broker, so only the broker's own table can find one.
func (s CloseConnection) Command() string {
	const reason = "closed to requeue its messages"
	if s.ThroughPlugin {
		return safe.Command("rabbitmqctl", "eval",
			`T = rabbit_connection_tracking, T:close_connections([T:lookup(_1)], "`+reason+`", 0).`, s.Name)
	}
	return "rabbitmqctl list_connections --silent pid name | " +
		safe.Command("awk", "-F", `\t`, "-v", "name="+s.Name, "$2 == name { print $1 }") +
		" | xargs -I PID rabbitmqctl close_connection PID " + safe.Word(reason)
}

// Changes has the one connection.
func (s CloseConnection) Changes() []journal.Change {
	return []journal.Change{{
		Subject: "connection " + s.Name, Before: "open, from " + s.Client, After: "closed; what it held is requeued",
	}}
}

func (s CloseConnection) check(ctx context.Context, c *broker.Client) error {
	api := mgmt.Of(c.InVhost(s.Vhost))
	overview, overviewErr := api.Overview(ctx)
	consumers, consumersErr := api.Consumers(ctx)
	queues, queuesErr := api.Queues(ctx)
	owned, ownedErr := api.ExclusiveTo(ctx, s.Name)
	if err := errors.Join(overviewErr, consumersErr, queuesErr, ownedErr); err != nil {
		return err
	}
	if loss := s.loss(overview.Version, queues, consumers, owned); loss != "" {
		return problem.New(problem.Refused, "closing connection %s could lose messages: %s", s.Name, loss).
			Then("If that is acceptable, restart the client, or close it on a node:").Then("%s", s.Command())
	}
	return nil
}

// loss says how closing the connection could delete a message or a queue, or returns "".
func (s CloseConnection) loss(
	version broker.Version, queues []mgmt.Queue, consumers []mgmt.Consumer, owned []string,
) string {
	if len(owned) > 0 {
		return fmt.Sprintf("its exclusive queue %s would be deleted", owned[0])
	}
	for _, c := range consumers {
		// An AMQP 1.0 consumer names no connection, and so may be of this one.
		at := slices.IndexFunc(queues, func(q mgmt.Queue) bool { return q.Name == c.Queue })
		if c.Connection != s.Name && c.Connection != "" || at < 0 || queues[at].Type == mgmt.Stream {
			continue
		}
		q, settings := queues[at], queues[at].Settings(version)
		switch {
		case q.AutoDelete:
			return q.Name + " is deleted when its last consumer goes"
		case !c.AckRequired:
			return "it consumes " + q.Name + " with auto-ack, so what is on its way there is not requeued"
		case settings.DeadLetterExchange.Set():
		case settings.DeliveryLimit.Set() &&
			(!q.Redeliver.Total.Known || q.Redeliver.Total.Value >= settings.DeliveryLimit.Value):
			return q.Name + " has no dead-letter exchange, and a message may be at its delivery limit"
		case settings.Overflow.Value == mgmt.DropHead &&
			(settings.MaxLength.Set() && q.Messages().Value > settings.MaxLength.Value ||
				settings.MaxBytes.Set() && q.Bytes.Value > settings.MaxBytes.Value):
			return q.Name + " has no dead-letter exchange, and no room for the messages that come back"
		}
	}
	return ""
}

func (s CloseConnection) apply(ctx context.Context, c *broker.Client) error {
	err := mgmt.Of(c).CloseConnection(ctx, s.Name)
	if errors.Is(err, broker.ErrNotFound) { // It has closed by itself.
		return nil
	}
	return err
}
