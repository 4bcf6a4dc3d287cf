package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a queue's or an exchange's settings, consumers and routes",
		Long: `Show a queue's or an exchange's settings, consumers and routes. It reads no messages.

Settings are the ones in effect, each with the argument, policy or operator
policy that it comes from. The default exchange is '' or amq.default.`,
		Example: `  bolthole describe orders.dlq
  bolthole describe orders.work -o json | jq .queue.settings`,
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return a.runDescribe(c.Context(), args[0]) },
	}
}

// description has both parts where a queue and an exchange share the name.
type description struct {
	versioned
	Queue    *queueDescription    `json:"queue"`
	Exchange *exchangeDescription `json:"exchange"`
	Warnings []string             `json:"warnings"`
}

// declaration is what queues and exchanges both have.
type declaration struct {
	Durable    bool            `json:"durable"`
	AutoDelete bool            `json:"auto_delete"`
	Arguments  amqp.Table      `json:"arguments"`
	Policy     string          `json:"policy"`
	RoutesIn   []topology.Edge `json:"routes_in"`
	RoutesOut  []topology.Edge `json:"routes_out"`
}

func declared(t *topology.Topology, n topology.Node, durable, autoDelete bool, arguments amqp.Table, policy string) declaration {
	if arguments == nil {
		arguments = amqp.Table{} // null would mean unknown
	}
	return declaration{durable, autoDelete, arguments, policy, t.In(n), t.Out(n)}
}

type queueDescription struct {
	queueSummary
	*declaration // nil without the management API

	Settings      []topology.SettingRow `json:"settings"`
	Subscribers   []mgmt.Subscriber     `json:"subscribers"`    // nil is unknown
	StoredOffsets map[string]int64      `json:"stored_offsets"` // nil is unknown

	queue mgmt.Queue
}

type exchangeDescription struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
	Type  string `json:"type"`
	declaration
	Internal    bool                  `json:"internal"`
	InRate      opt.Opt[float64]      `json:"publish_rate"`
	OutRate     opt.Opt[float64]      `json:"routed_rate"`
	SuperStream *topology.SuperStream `json:"super_stream"`

	exchange mgmt.Exchange
}

func (a *app) runDescribe(ctx context.Context, name string) error {
	to, err := a.connect(ctx)
	if err != nil {
		return err
	}
	t, d, err := describeName(ctx, to.client, name)
	if err != nil {
		return err
	}
	a.warnEach(d.Warnings)
	switch {
	case a.wantsJSON():
		return a.printJSON(d)
	case t == nil:
		return queuesOptions{}.table(queueList{Queues: []queueSummary{d.Queue.queueSummary}}).print(a.out)
	}
	var parts []string
	if d.Queue != nil {
		parts = append(append(parts, d.Queue.sections(t)...), a.drawRoutes(t, topology.QueueNode(d.Queue.Name)))
	}
	if d.Exchange != nil {
		parts = append(append(parts, d.Exchange.sections(t)...), a.drawRoutes(t, topology.ExchangeNode(d.Exchange.Name)))
	}
	_, err = io.WriteString(a.out, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n"))
	return err
}

// describeName returns no topology where there is no management API.
func describeName(ctx context.Context, client *broker.Client, name string) (*topology.Topology, description, error) {
	overview, each, err := topology.LoadEach(ctx, client, recounted(client))
	if errors.Is(err, broker.ErrNoAPI) {
		q, warning, err := countWithoutAPI(ctx, client, name, err)
		return nil, description{Queue: &queueDescription{queueSummary: q}, Warnings: []string{warning}}, err
	} else if err != nil {
		return nil, description{}, err
	}
	t := each[client.Vhost()]
	nodes, err := findNodes(client, t, name, topology.QueueKind, topology.ExchangeKind)
	d := description{Warnings: routeWarnings(t)}
	if !overview.Statistics {
		d.Warnings = append(d.Warnings, statisticsOff)
	}
	for _, n := range nodes {
		if n.Kind == topology.ExchangeKind {
			d.Exchange = describeExchange(t, n)
			continue
		}
		d.Queue = describeQueue(t, n)
		if overview.Statistics {
			d.Warnings = append(d.Warnings, d.Queue.findReaders(ctx, client)...)
		}
	}
	return t, d, err
}

func describeQueue(t *topology.Topology, n topology.Node) *queueDescription {
	q, _ := t.Queue(n.Name)
	return &queueDescription{
		queue: q, queueSummary: summarizeQueue(t, q), Settings: topology.SettingRows(q, t.Version()),
		declaration: new(declared(t, n, q.Durable, q.AutoDelete, q.Arguments, q.Policies.Name)),
	}
}

func (d *queueDescription) findReaders(ctx context.Context, client *broker.Client) (warnings []string) {
	all, err := mgmt.Of(client).Subscribers(ctx)
	if err != nil {
		return []string{"the consumers are unknown: " + err.Error()}
	}
	d.Subscribers = slices.DeleteFunc(all, func(s mgmt.Subscriber) bool { return s.Queue != d.Name })
	if listed := int64(len(d.Subscribers)); listed < d.Consumers.Value {
		warnings = append(warnings, fmt.Sprintf("the broker lists %d of %s: new ones take some seconds, and other users' need the monitoring tag",
			listed, human.Plural(d.Consumers.Value, "consumer")))
	}
	if d.queue.Type == mgmt.Stream {
		d.StoredOffsets, err = mgmt.Of(client).StoredOffsets(ctx, d.Name)
		if err != nil && !errors.Is(err, broker.ErrNotFound) {
			warnings = append(warnings, "the stored offsets are unknown: "+err.Error())
		}
	}
	return warnings
}

func describeExchange(t *topology.Topology, n topology.Node) *exchangeDescription {
	e, _ := t.Exchange(n.Name)
	d := &exchangeDescription{
		exchange: e, Name: e.Name, Vhost: e.Vhost, Type: e.Type, Internal: e.Internal, InRate: e.PublishIn.Rate, OutRate: e.PublishOut.Rate,
		declaration: declared(t, n, e.Durable, e.AutoDelete, e.Arguments, e.Policy),
	}
	if s, ok := t.SuperStream(n.Name); ok {
		d.SuperStream = &s
	}
	return d
}
