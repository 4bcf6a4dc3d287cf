package mgmt

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// QueueType is a queue's x-queue-type. Plugins add others.
type QueueType string

// The built-in queue types.
const (
	Classic QueueType = "classic"
	Quorum  QueueType = "quorum"
	Stream  QueueType = "stream"
)

// QuorumTick is the longest that a quorum queue takes to report its counts: 5 seconds, and some slack.
const QuorumTick = 5500 * time.Millisecond

// Queue is a queue as the management API reports it. Its figures come from
// statistics that lag by several seconds; Client.Depth is current.
type Queue struct {
	Name, Vhost                    string
	Type                           QueueType
	Durable, AutoDelete, Exclusive bool
	Arguments                      amqp.Table
	Policies                       Policies

	State   string // running, idle, flow, minority, down, crashed, stopped; "" is unknown
	Node    string
	Leader  string
	Members []string // of a quorum queue or stream; nil is unknown
	Online  []string

	Ready, Unacked, Consumers opt.Opt[int64]
	Persistent                opt.Opt[int64]   // messages, ready or unacked, that survive a restart
	Bytes, ReadyBytes         opt.Opt[int64]   // as max-length-bytes counts them
	ReadyBytesCount           opt.Opt[int64]   // how many messages ReadyBytes covers
	Growth                    opt.Opt[float64] // change of Ready a second
	ConsumerCapacity          opt.Opt[float64] // share of the time that it could deliver at once, 0 to 1

	ConsumerTags []string // only API.Queue gives them

	// CountsCurrent says that Ready and Unacked were asked of the queue, not read from the statistics.
	CountsCurrent bool

	// These are in the queue, and neither ready nor unacked.
	HeldDead     opt.Opt[int64] // dead letters that their target has not taken yet
	Delayed      opt.Opt[int64] // returned messages that a delayed retry hides
	DelayedUntil time.Time      // when the last of those is ready again
	HiddenCount  opt.Opt[int64] // both kinds together; from API.Queue it is at most a QuorumTick old

	// EnforcedLimit is the delivery limit as the queue itself last gave it,
	// negative for none. It lags, and is unknown before RabbitMQ 4.0.
	EnforcedLimit opt.Opt[int64]

	// Publish counts what channels publish: dead letters arrive without it.
	// Deliver covers consumers and basic.get, with and without acks.
	Publish, Deliver, Ack, Redeliver Flow
}

// Messages is ready plus unacked.
func (q Queue) Messages() opt.Opt[int64] {
	if !q.Ready.Known || !q.Unacked.Known {
		return opt.Opt[int64]{}
	}
	return opt.Some(q.Ready.Value + q.Unacked.Value)
}

// Hidden says in words what the queue holds that is neither ready nor unacked, or returns "".
func (q Queue) Hidden() string {
	var parts []string
	if q.Delayed.Value > 0 {
		parts = append(parts, human.Count(q.Delayed.Value)+" delayed")
	}
	if q.HeldDead.Value > 0 {
		parts = append(parts, human.Plural(q.HeldDead.Value, "undelivered dead letter"))
	}
	return strings.Join(parts, ", ")
}

const (
	definitionColumns = "name,vhost,type,durable,auto_delete,exclusive,arguments,policy,operator_policy," +
		"effective_policy_definition,state,node,leader,members,online,messages,messages_ready,messages_unacknowledged"
	statisticsColumns = "consumers,messages_persistent,message_bytes,message_bytes_ready,consumer_utilisation," +
		"messages_dlx,messages_delayed,last_delayed_at,delivery_limit," +
		"messages_ready_details.rate,message_stats.publish,message_stats.publish_details.rate," +
		"message_stats.deliver_get,message_stats.deliver_get_details.rate,message_stats.ack," +
		"message_stats.ack_details.rate,message_stats.redeliver,message_stats.redeliver_details.rate"
)

func columns(lists ...string) url.Values { return url.Values{"columns": {strings.Join(lists, ",")}} }

func readQueue(o object) Queue {
	q := Queue{
		Name: o.text("name"), Vhost: o.text("vhost"),
		Durable: o.flag("durable"), AutoDelete: o.flag("auto_delete"), Exclusive: o.flag("exclusive"),
		Arguments: o.tableOrNil("arguments"),
		Policies: Policies{
			Name: o.text("policy"), OperatorName: o.text("operator_policy"),
			Effective: o.tableOrNil("effective_policy_definition"), Known: o["effective_policy_definition"] != nil,
		},
		State: o.text("state"), Node: o.text("node"), Leader: o.text("leader"),
		Members: o.texts("members"), Online: o.texts("online"),
		Ready: o.count("messages_ready"), Unacked: o.count("messages_unacknowledged"), Consumers: o.count("consumers"),
		Persistent: o.count("messages_persistent"), Bytes: o.count("message_bytes"),
		ReadyBytes:       o.count("message_bytes_ready"),
		Growth:           o.child("messages_ready_details").number("rate"),
		ConsumerCapacity: o.number("consumer_utilisation"),
		Publish:          o.flow("publish"), Deliver: o.flow("deliver_get"), Ack: o.flow("ack"),
		Redeliver: o.flow("redeliver"),
	}
	q.Type = QueueType(cmp.Or(o.text("type"), o.child("arguments").text("x-queue-type"), string(Classic)))
	// Some versions name the Erlang module, for a queue that is down.
	switch q.Type {
	case "rabbit_classic_queue":
		q.Type = Classic
	case "rabbit_quorum_queue":
		q.Type = Quorum
	case "rabbit_stream_queue":
		q.Type = Stream
	}
	if q.Type == Stream {
		q.Leader = cmp.Or(q.Leader, q.Node) // 3.10 reports only the node
	}
	if details := o["consumer_details"]; details != nil {
		q.ConsumerTags = readEach(details, func(c object) string { return c.text("consumer_tag") })
	}
	q.readHidden(o)
	q.EnforcedLimit = o.count("delivery_limit")
	if o.text("delivery_limit") == "unlimited" {
		q.EnforcedLimit = opt.Some[int64](-1)
	}
	return q.withoutFalseZeros()
}

// readHidden reads the counts of what is neither ready nor unacked. Only a quorum
// queue has such messages, and it leaves out a count that its version lacks.
func (q *Queue) readHidden(o object) {
	q.HeldDead, q.Delayed = o.count("messages_dlx"), o.count("messages_delayed")
	none := opt.Some[int64](0)
	if q.Type == Classic || q.Type == Stream {
		q.HeldDead = none
	}
	if q.HeldDead.Known {
		q.Delayed = q.Delayed.Or(none)
	}
	if all, listed := o.count("messages"), q.Messages(); q.Type == Quorum && all.Known && listed.Known {
		q.HiddenCount = opt.Some(max(all.Value-listed.Value, 0))
	}
	q.ReadyBytesCount = opt.Opt[int64]{
		Value: q.Ready.Value + q.Delayed.Value, Known: q.Ready.Known && q.ReadyBytes.Known,
	}
	if last := o.count("last_delayed_at"); last.Known {
		q.DelayedUntil = time.UnixMilli(last.Value)
	}
}

// Down reports whether the queue is known to be unable to serve.
func (q Queue) Down() bool {
	return slices.Contains([]string{"down", "crashed", "stopped", "minority"}, q.State) ||
		q.Online != nil && len(q.Members) > 0 && len(q.Online)*2 <= len(q.Members)
}

// withoutFalseZeros forgets the counts of a queue that is down: the broker says 0 when it gets no answer.
func (q Queue) withoutFalseZeros() Queue {
	if q.Down() {
		q.Ready, q.Unacked, q.Consumers = opt.Opt[int64]{}, opt.Opt[int64]{}, opt.Opt[int64]{}
	}
	return q
}

// withStatistics adds to a queue's current record what only statistics tell.
func (q Queue) withStatistics(stats Queue) Queue {
	merged := stats
	merged.Type, merged.Arguments = q.Type, q.Arguments // it may have been declared anew
	merged.Ready, merged.Unacked = q.Ready.Or(stats.Ready), q.Unacked.Or(stats.Unacked)
	merged.HiddenCount, merged.CountsCurrent = q.HiddenCount.Or(stats.HiddenCount), q.Unacked.Known
	merged.State = cmp.Or(stats.State, q.State)
	if q.Online != nil {
		merged.Members, merged.Online = q.Members, q.Online
	}
	if q.Policies.Known {
		merged.Policies = q.Policies
		merged.Policies.allCurrent = true
	}
	// Without statistics a stream's record does not name its policy.
	if q.Type != Stream || q.Policies.Name != "" {
		merged.Policies.Name, merged.Policies.nameCurrent = q.Policies.Name, true
	}
	return merged.withoutFalseZeros()
}
