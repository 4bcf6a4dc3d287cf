package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// Description has both parts where a queue and an exchange share a name.
type Description struct {
	Versioned
	Queue    *QueueDescription    `json:"queue"`
	Exchange *ExchangeDescription `json:"exchange"`
	Warnings []string             `json:"warnings"`

	Topology *topology.Topology `json:"-"` // nil without the management API
}

// Declaration is what queues and exchanges both have.
type Declaration struct {
	Durable    bool            `json:"durable"`
	AutoDelete bool            `json:"auto_delete"`
	Arguments  amqp.Table      `json:"arguments"`
	Policy     string          `json:"policy"`
	RoutesIn   []topology.Edge `json:"routes_in"`
	RoutesOut  []topology.Edge `json:"routes_out"`

	Traits         []string `json:"-"` // durable or transient, then such words as auto-delete
	Facts          Facts    `json:"-"` // policies, and where it lives
	OtherArguments Facts    `json:"-"` // those that no setting or fact shows
}

// complete fills in what follows from the fields that the broker gave.
func (d Declaration) complete(t *topology.Topology, n topology.Node, trait string, shown ...string) Declaration {
	if d.Arguments == nil {
		d.Arguments = amqp.Table{} // null would mean unknown
	}
	d.RoutesIn, d.RoutesOut = t.In(n), t.Out(n)
	d.Traits = notEmpty([]string{cmp.Or(If(d.Durable, "durable"), "transient"), If(d.AutoDelete, "auto-delete"), trait})
	for _, name := range slices.Sorted(maps.Keys(d.Arguments)) {
		if !slices.Contains(shown, name) {
			d.OtherArguments.Add(name, Value(d.Arguments[name]))
		}
	}
	return d
}

// QueueDescription is all that is known of a queue.
type QueueDescription struct {
	Queue
	*Declaration // nil without the management API

	Settings      []topology.SettingRow `json:"settings"`
	Subscribers   []Consumer            `json:"subscribers"`    // nil is unknown
	StoredOffsets map[string]int64      `json:"stored_offsets"` // nil is unknown

	Down                   bool             `json:"-"`
	Bytes                  opt.Opt[int64]   `json:"-"`
	AckRate, RedeliverRate opt.Opt[float64] `json:"-"`
}

// DescribeQueue returns nil if there is no such queue. It leaves Subscribers and StoredOffsets unknown.
func DescribeQueue(t *topology.Topology, name string) *QueueDescription {
	q, ok := t.Queue(name)
	if !ok {
		return nil
	}
	d := &QueueDescription{
		Queue: QueueOf(t, q), Settings: topology.SettingRows(q, t.Version()),
		Down: q.Down(), Bytes: q.Bytes, AckRate: q.Ack.Rate, RedeliverRate: q.Redeliver.Rate,
	}
	shown := []string{"x-queue-type"}
	for i, row := range d.Settings {
		shown = append(shown, "x-"+row.Name)
		switch argument, given := q.Arguments["x-"+row.Name]; {
		case !given || row.From == mgmt.FromArgument:
		case row.From == "":
			d.Settings[i].Source = "the argument is " + Value(argument)
		default:
			d.Settings[i].Source += ", over the argument's " + Value(argument)
		}
	}
	declared := Declaration{
		Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: q.Arguments, Policy: q.Policies.Name,
	}
	declared.Facts.Add("partition of", partitionOf(t, name))
	declared.Facts.Add("policy", cmp.Or(q.Policies.Name, If(!q.Policies.Known, "unknown")))
	declared.Facts.Add("operator policy", q.Policies.OperatorName)
	declared.Facts.Add("node", If(len(d.Members) == 0, q.Node))
	d.Declaration = new(declared.complete(t, topology.QueueNode(name), If(q.Exclusive, "exclusive"), shown...))
	return d
}

func partitionOf(t *topology.Topology, stream string) string {
	for _, b := range t.BindingsTo(topology.QueueNode(stream)) {
		if s, ok := t.SuperStream(b.Source); ok {
			return fmt.Sprintf("super stream %s, skew %s", s.Name, diagram.Skew(s))
		}
	}
	return ""
}

// ExchangeDescription is all that is known of an exchange.
type ExchangeDescription struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
	Type  string `json:"type"`
	Declaration
	Internal    bool                  `json:"internal"`
	InRate      opt.Opt[float64]      `json:"publish_rate"`
	OutRate     opt.Opt[float64]      `json:"routed_rate"`
	SuperStream *topology.SuperStream `json:"super_stream"`
}

// DescribeExchange returns nil if there is no such exchange.
func DescribeExchange(t *topology.Topology, name string) *ExchangeDescription {
	n := topology.ExchangeNode(name)
	if !t.Has(n) {
		return nil
	}
	e, _ := t.Exchange(name)
	declared := Declaration{Durable: e.Durable, AutoDelete: e.AutoDelete, Arguments: e.Arguments, Policy: e.Policy}
	declared.Facts.Add("policy", e.Policy)
	if e.Alternate.Set() {
		alternate := topology.ExchangeNode(e.Alternate.Value).Label()
		declared.Facts.Add("alternate", fmt.Sprintf("%s, by %s", alternate, e.Alternate.Source))
	} else if e.AlternateUnknown {
		declared.Facts.Add("alternate", "unknown")
	}
	d := &ExchangeDescription{
		Name: e.Name, Vhost: e.Vhost, Type: e.Type, Internal: e.Internal,
		InRate: e.PublishIn.Rate, OutRate: e.PublishOut.Rate,
		Declaration: declared.complete(t, n, If(e.Internal, "internal"), "alternate-exchange", "x-super-stream"),
	}
	if s, ok := t.SuperStream(name); ok {
		d.SuperStream = &s
	}
	return d
}

// Kind is "topic exchange" and its like, or "super stream".
func (d *ExchangeDescription) Kind() string {
	return cmp.Or(If(d.SuperStream != nil, "super stream"), d.Type+" exchange")
}
