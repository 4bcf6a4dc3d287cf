package acceptance

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// listedQueue is a queue in JSON as a script sees it: nil is null, and numbers are float64.
type listedQueue map[string]any

func (q listedQueue) pick(fields ...string) string {
	values := make([]string, len(fields))
	for i, field := range fields {
		if value, present := q[field]; present {
			values[i] = fmt.Sprint(value)
		}
	}
	return strings.Join(values, " ")
}

// listQueues returns some fields of each queue, a line for each.
func (u *user) listQueues(fields string, args ...string) (lines []string) {
	u.t.Helper()
	var list struct {
		Version int
		Queues  []listedQueue
	}
	u.run(exitDone, append([]string{"queues", "-o", "json", "--timeout", brokertest.Patience.String()}, args...)...).
		decode(&list)
	if list.Version != 1 || list.Queues == nil {
		u.t.Errorf("got %+v", list)
	}
	for _, q := range list.Queues {
		lines = append(lines, q.pick(strings.Fields(fields)...))
	}
	return lines
}

func requireLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %.100q\nwant %.100q", got, want)
	}
}

var columnGap = regexp.MustCompile(` +`)

// closeUp lets a phrase span the columns of a table, whatever their widths.
func (o outcome) closeUp() outcome {
	o.stdout = columnGap.ReplaceAllString(o.stdout, " ")
	return o
}

// eventuallySays runs a command until statistics have caught up with the phrases.
func (u *user) eventuallySays(args []string, phrases ...string) (o outcome) {
	u.t.Helper()
	defer func() { o.says(phrases...) }()
	brokertest.Eventually(u.t, "the output has every phrase", func() bool {
		o = u.run(exitDone, args...).closeUp()
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(o.stdout, phrase) })
	})
	return o
}

func (u *user) logInAs(v *brokertest.Vhost, login broker.Options) {
	u.env = append(u.env, "BOLTHOLE_URL="+strings.Replace(v.AMQP(), "guest:guest", login.User+":"+login.Password, 1))
}

func holdMessages(t *testing.T, v *brokertest.Vhost, queue string, count int) {
	t.Helper()
	ch := v.Channel()
	brokertest.Must(t, ch.Qos(count, 0, false))
	deliveries, err := ch.Consume(queue, "holder", false, false, false, false, nil)
	brokertest.Must(t, err)
	for range count {
		brokertest.Receive(t, deliveries)
	}
}

func TestQueuesShowsCountsAndRoles(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work", brokertest.DeadLettersTo("held"))
	v.Queue("held")
	v.Queue("idle")
	v.Queue("pause", brokertest.DeadLettersTo("work"), amqp.Table{"x-message-ttl": 600_000})
	v.Publish("", "work", brokertest.Numbered(1209)...)
	v.Publish("", "idle", amqp.Publishing{})
	v.Reject("work", 3)
	holdMessages(t, v, "work", 2)

	u := newUser(t, v)
	u.eventuallySays([]string{"queues"}, "work classic 1,204 2 1 ", "held classic 3 0 0 - 0 DLQ", "retry lane",
		" no consumer")
	requireLines(t, u.listQueues("name vhost type ready unacked consumers dead_letter_queue", "work"),
		"work "+v.Name+" classic 1204 2 1 false")
	requireLines(t, u.listQueues("name dead_letter_queue sources", "--dead"), "held true [work]")
	u.run(exitDone, "queues", "--dead").closeUp().says("FROM", " work\n")
}

func TestQueuesShowsRates(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for _, name := range []string{"filling", "flowing", "quiet"} {
		v.Queue(name)
	}
	deliveries, err := v.Channel().Consume("flowing", "", true, false, false, false, nil)
	brokertest.Must(t, err)
	u, moved := newUser(t, v), map[string]bool{}
	want := []string{"filling growth_rate", "filling publish_rate", "flowing deliver_rate", "flowing publish_rate"}
	brokertest.Eventually(t, "each rate has shown", func() bool {
		v.Publish("", "filling", amqp.Publishing{})
		v.Publish("", "flowing", amqp.Publishing{})
		brokertest.Receive(t, deliveries)
		var list struct{ Queues []listedQueue }
		u.run(exitDone, "queues", "-o", "json").decode(&list)
		for _, q := range list.Queues {
			for _, field := range []string{"growth_rate", "publish_rate", "deliver_rate"} {
				if rate, _ := q[field].(float64); rate > 0 {
					moved[q.pick("name")+" "+field] = true
				}
			}
		}
		return len(moved) >= len(want)
	})
	requireLines(t, slices.Sorted(maps.Keys(moved)), want...)
}

func TestQueuesListsAJustDeclaredQueueAndFollowsItsDepth(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	u := newUser(t, v)
	for _, kind := range []string{"classic", "quorum", "stream"} {
		v.Queue(kind, brokertest.Type(kind))
		requireLines(t, u.listQueues("name type", kind), kind+" "+kind)
	}
	for _, kind := range brokertest.QueueTypes {
		v.Publish("", kind, brokertest.Numbered(5)...)
		v.WaitDepth(kind, 5)
		requireLines(t, u.listQueues("ready", kind), "5")
		v.Drain(kind, 5)
		requireLines(t, u.listQueues("ready", kind), "0")
	}
}

func TestQueuesMatchesAPattern(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for _, name := range []string{"Orders", "a.orders", "orders.dlq", "orders/eu[1]"} {
		v.Queue(name)
	}
	u := newUser(t, v)
	for pattern, want := range map[string][]string{
		"ORDERS.": {"orders.dlq"}, "orders*": {"Orders", "orders.dlq", "orders/eu[1]"},
		"*orders":  {"Orders", "a.orders"},
		"?.orders": {"a.orders"}, "eu[1": {"orders/eu[1]"}, `\*`: nil, "\xff": nil,
	} {
		requireLines(t, u.listQueues("name", pattern), want...)
	}
	if o := u.run(exitDone, "queues", "^orders").says("No queue", "part of a name"); o.stdout != "" {
		t.Errorf("stdout has %q", o.stdout)
	}
}

func TestQueuesOfAllVhostsKeepsTheirTopologiesApart(t *testing.T) {
	t.Parallel()
	first, second := brokertest.New(t), brokertest.New(t)
	first.Queue("work", brokertest.DeadLettersTo("held"))
	first.Queue("held")
	second.Queue("held")
	opts := first.User(rabbithole.Permissions{}, "management")
	second.Did(second.Admin.UpdatePermissionsIn(second.Name, opts.User, rabbithole.Permissions{}))

	u := newUser(t, first)
	u.logInAs(first, opts)
	want := []string{first.Name + " held true", first.Name + " work false", second.Name + " held false"}
	slices.Sort(want)
	requireLines(t, u.listQueues("vhost name dead_letter_queue", "--all-vhosts"), want...)
	u.run(exitDone, "queues", "-A", "--dead").closeUp().says("VHOST QUEUE", first.Name+" held classic")
}

func TestQueuesRefusesBadInput(t *testing.T) {
	t.Parallel()
	u := newUser(t, brokertest.New(t))
	u.run(exitFailed, "queues", "--vhost", "nowhere").says("nowhere")
	u.run(exitFailed, "queues", "--vhost", "nowhere", "--watch").says("nowhere")
	u.run(exitUsage, "queues", "--vhost", "a", "--all-vhosts").says("contradict")
	u.run(exitUsage, "queues", "--interval", "5s").says("--watch")
	u.run(exitUsage, "queues", "--watch", "--interval", "0s").says("too short")
	u.run(exitUsage, "queues", "-o", "dot").says("text, json")
}
