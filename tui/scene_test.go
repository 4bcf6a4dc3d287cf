package tui

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/plan"
)

// scene is the UI at a fixed moment with fixed figures, for testing how it draws.
// What it does to a broker is tested on one, through session.
type scene struct {
	*app
	posts chan tea.Msg
}

var night = time.Date(2026, 3, 14, 3, 14, 0, 0, time.UTC)

func emptyScene(t *testing.T, client *broker.Client, env ...string) *scene {
	opts := Options{Client: client, Context: "prod-eu", Colour: "red", Env: append(env, terminal.Env...)}
	s := &scene{newApp(t.Context(), opts, colorprofile.ANSI256), make(chan tea.Msg, 16)}
	s.Now = func() time.Time { return night }
	s.Send = func(msg tea.Msg) {
		select {
		case s.posts <- msg:
		case <-t.Context().Done():
		}
	}
	return s
}

// shopClient names a port of ours on which nothing listens, so nothing a scene asks of it can succeed.
func shopClient(t *testing.T) *broker.Client {
	return (&brokertest.Vhost{Broker: brokertest.Absent(t), Name: "shop"}).Client()
}

// shop is a small system in trouble.
func shop(t *testing.T, client *broker.Client, env ...string) *scene {
	s, some := emptyScene(t, client, env...), opt.Some[int64]
	queue := func(name string, kind mgmt.QueueType, args amqp.Table) mgmt.Queue {
		return mgmt.Queue{
			Name: name, Vhost: "shop", Type: kind, Durable: true, Arguments: args, Policies: mgmt.Policies{Known: true},
		}
	}
	orders := queue("orders", mgmt.Quorum,
		amqp.Table{"x-dead-letter-exchange": "shop.dlx", "x-delivery-limit": int64(5)})
	orders.Leader, orders.Members, orders.Online = "rabbit@a", []string{"rabbit@a", "rabbit@b", "rabbit@c"}, []string{
		"rabbit@a", "rabbit@b",
	}
	partition := func(n int64) mgmt.Binding {
		return mgmt.Binding{
			Source: "clicks", Destination: fmt.Sprint("clicks-", n), Key: fmt.Sprint(n),
			Arguments: amqp.Table{"x-stream-partition-order": n},
		}
	}
	hot, cold := queue("clicks-0", mgmt.Stream, nil), queue("clicks-1", mgmt.Stream, nil)
	hot.Ready, cold.Ready = some(90_000), some(10_000)
	facts := &doctor.Facts{
		Overview: mgmt.Overview{Version: "4.2.5", ClusterName: "eu-1", Statistics: true, Rates: true},
		Topologies: map[string]*topology.Topology{"shop": topology.New("4.2.5",
			[]mgmt.Queue{queue("alerts", mgmt.Classic, nil), hot, cold, orders,
				queue("orders.dlq", mgmt.Classic,
					amqp.Table{"x-dead-letter-exchange": "shop", "x-message-ttl": int64(3_600_000)})},
			[]mgmt.Exchange{{Name: "shop", Type: "topic", Durable: true},
				{Name: "shop.dlx", Type: "fanout", Durable: true},
				{Name: "clicks", Type: "direct", Arguments: amqp.Table{"x-super-stream": true}}},
			[]mgmt.Binding{{Source: "shop", Destination: "orders", Key: "order.*"},
				{Source: "shop", Destination: "alerts", Key: "alert.#"},
				{Source: "shop.dlx", Destination: "orders.dlq"}, partition(0), partition(1)})},
	}
	facts.Nodes.Items = []mgmt.Node{{
		Name: "rabbit@a", Running: true, MemoryUsed: some(41), MemoryLimit: some(100), DiskFree: some(20 << 30),
	},
		{Name: "rabbit@b", Running: true}, {Name: "rabbit@c"}}
	report := doctor.Report{Skipped: []doctor.Skip{{Check: "stream-lag",
		Reason: "the stream management plugin is off"}}, Findings: []doctor.Finding{
		{Check: "dead-letters-waiting", Severity: doctor.Critical, Kind: doctor.OfQueue, Subject: "orders.dlq",
			Vhost: "shop", Summary: "1,204 dead letters, +3/s",
			Evidence: "1,204 messages from orders wait here, and 3 more arrive each second.",
			Advice:   "Find the cause, then redrive.", Fix: "bolthole peek orders.dlq --group-by error"},
		{
			Check: "no-consumers", Severity: doctor.Warning, Kind: doctor.OfQueue, Subject: "alerts", Vhost: "shop",
			Summary: "8,311 ready and no consumer",
		},
	}}
	s.Live.TakeSurvey(
		live.NewSurvey(&view.Diagnosis{Facts: facts, Report: report, Consumers: view.ConsumersOf([]mgmt.Subscriber{
			{
				Queue: "orders", Vhost: "shop", Tag: "a", Connection: "checkout-7f9c", User: "shop", Host: "10.0.3.17",
				Active: true, Prefetch: some(10), Unacked: some(10),
			},
			{
				Queue: "orders", Vhost: "shop", Tag: "b", Connection: "注文サービス", User: "shop", Host: "10.0.3.18",
				AutoAck: true, Prefetch: some(0),
			},
		})}, night))
	for ago := int64(9); ago >= 0; ago-- {
		count := func(name string, ready, unacked, consumers int64, in, out float64) mgmt.QueueCount {
			return mgmt.QueueCount{Name: name, Vhost: "shop", Ready: some(ready), Unacked: some(unacked),
				Consumers:   some(consumers),
				PublishRate: opt.Some(in), DeliverRate: opt.Some(out)}
		}
		s.Live.TakeCounts(view.Counts{Total: 5, Queues: []view.Count{
			count("alerts", 8311-24*ago, 0, 0, 12, 0),
			count("clicks-0", 90_000, 0, 0, 0, 0),
			count("clicks-1", 10_000, 0, 0, 0, 0),
			count("orders", 40+6*ago, 10, 2, 55, 58),
			count("orders.dlq", 1204-6*ago, 0, 0, 0, 0),
		}}, night.Add(time.Duration(-2*ago)*time.Second))
	}
	s.Refresh()
	return s
}

// failedOrder is the nth of 30 dead letters. The first 24 timed out, and those came from one version of a client.
func failedOrder(queue string, n int) *letter.Letter {
	cause, version := fmt.Sprintf("customer %d not found", 7000+n), "7.0"
	if n < 24 {
		cause, version = "payment gateway timed out", "7.1"
	}
	died := night.Add(time.Duration(n-41) * time.Minute)
	parser := letter.Parser{Vhost: "shop", Frameworks: framework.NewReader(nil)}
	l := parser.Parse(queue, message.Message{Publishing: amqp.Publishing{
		ContentType: "application/json", MessageId: fmt.Sprint("order-", n), Timestamp: died.Add(-34 * time.Second),
		Body: fmt.Appendf(nil, `{"order":%d,"paid":false,"items":["tea","茶"],"client":{"version":%q}}`, 100+n, version),
		Headers: amqp.Table{"x-last-error": cause, "x-retry-count": int32(5), "x-death": []any{amqp.Table{
			"queue": strings.TrimSuffix(queue, ".dlq"), "reason": "rejected", "count": int64(4), "time": died,
			"exchange": "shop", "routing-keys": []any{"order.placed"},
		}}},
	}})
	l.ID, l.ReturnsLeft = fmt.Sprintf("9f3c2a1b%04x", n), opt.Some[int64](19)
	return l
}

func (s *scene) reading() *letters.Reading { return s.Top().(letters.Selector).Source() }

// brings has the reading on top, whose own read found no broker, bring 30 letters from the queues and end so.
func (s *scene) brings(report scan.Report, queues ...string) *scene {
	r := s.settle().reading()
	r.Each = func(_ context.Context, _ inspect.Request, visit func(*letter.Letter) error) (*inspect.Snapshot, error) {
		for n := range 30 {
			if err := visit(failedOrder(queues[n%len(queues)], n)); err != nil {
				return nil, err
			}
		}
		at := night.Add(-8 * time.Second)
		return &inspect.Snapshot{Report: report, Queues: make([]scan.Coverage, len(queues)), ReadAt: at}, nil
	}
	r.Reread()
	return s.settle()
}

// readDeadLetters opens orders.dlq as if it had just been read.
func (s *scene) readDeadLetters() *scene {
	s.openTab(deadLettersTab)
	letters.Open(s.Shell, live.QueueAt("shop", "orders.dlq"))
	return s.brings(scan.Report{Complete: true}, "orders.dlq")
}

// readAPart is readDeadLetters on a broker that could hold only the first of them.
func (s *scene) readAPart() *scene {
	return s.readDeadLetters().brings(scan.Report{
		Depth: 1204, Cut: true, AtBound: true, Rotatable: true,
		Warnings: []string{"partial scan: the broker could spare the memory for only 30 of 1,204 messages"},
	}, "orders.dlq")
}

// spread gives the shop a second dead-letter queue, and goes to the tab that lists them.
func (s *scene) spread() *scene {
	diagnosis, some := s.Live.Survey.Diagnosis, opt.Some[int64]
	was := diagnosis.Facts.Topologies["shop"]
	diagnosis.Facts.Topologies["shop"] = topology.New("4.2.5",
		append(was.Queues(), mgmt.Queue{Name: "alerts.dlq", Vhost: "shop", Type: mgmt.Classic}), was.Exchanges(),
		[]mgmt.Binding{{Source: "shop.dlx", Destination: "orders.dlq"}})
	s.Live.TakeSurvey(live.NewSurvey(diagnosis, night))
	counts := []view.Count{{Name: "alerts.dlq", Vhost: "shop", Ready: some(96), Consumers: some(0)}}
	for _, row := range s.Live.Queues {
		counts = append(counts, view.Count{Name: row.Name, Vhost: "shop", Ready: row.Ready, Consumers: row.Consumers})
	}
	s.Live.TakeCounts(view.Counts{Total: len(counts), Queues: counts}, night)
	return s.keys("3")
}

// readIncident opens all dead letters as if they had just been read.
func (s *scene) readIncident(report scan.Report) *scene {
	return s.spread().keys("enter").brings(report, "orders.dlq", "alerts.dlq")
}

// planned opens a plan for the first cause, with words of the test's own. Its run goes on until it is stopped.
func (s *scene) planned() *plan.Page {
	run := func(ctx context.Context, report func(redrive.Progress)) (plan.Outcome, error) {
		report(redrive.Progress{Done: 9, Total: 24, Rate: 5, Left: 3 * time.Second, Waiting: "orders holds 50"})
		<-ctx.Done()
		lines := []string{"Moved 24 messages from orders.dlq in 5 s", "run 20260314-031400-abcde"}
		return plan.Outcome{Lines: lines, Removed: 24}, nil
	}
	return s.proposes(plan.Proposal{
		Count: 24, Run: run,
		Command: `bolthole redrive orders.dlq --filter 'error contains "payment gateway timed out"'`,
		Lines: []string{
			"Redrive 24 messages from orders.dlq", "24 to orders (2 consumers)",
			"changes: resets x-retry-count", "warning: orders has one member offline",
		},
	})
}

// proposes opens a redrive of the first cause, whose plan is p.
func (s *scene) proposes(p plan.Proposal) *plan.Page {
	page := s.readDeadLetters().keys("r").Top().(*plan.Page)
	page.Prepare = func() plan.Planner {
		return func(context.Context, func(redrive.Progress)) (plan.Proposal, error) { return p, nil }
	}
	page.Replan()
	s.settle()
	return page
}

// settle runs the update loop until no background work is left, or until a run is waiting to be stopped.
func (s *scene) settle() *scene {
	for s.Running {
		if text := s.text(); strings.Contains(text, "9 of 24") && !strings.Contains(text, "stopping") {
			return s
		}
		s.Update(<-s.posts)
	}
	for {
		s.Work.Wait()
		if len(s.posts) == 0 {
			return s
		}
		s.Update(<-s.posts)
	}
}

var namedKeys = map[string]tea.KeyPressMsg{
	"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "space": {Code: tea.KeySpace, Text: " "},
	"up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown}, "pgup": {Code: tea.KeyPgUp}, "pgdown": {Code: tea.KeyPgDown},
	"home": {Code: tea.KeyHome}, "tab": {Code: tea.KeyTab}, "backspace": {Code: tea.KeyBackspace},
}

// keys presses named keys and types other words, drawing after each as the program does.
func (s *scene) keys(words string) *scene {
	press := func(key tea.KeyPressMsg) {
		s.Update(key)
		s.settle().View()
	}
	for word := range strings.FieldsSeq(words) {
		if key, ok := namedKeys[word]; ok {
			press(key)
			continue
		}
		for _, r := range word {
			press(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return s
}

func (s *scene) text() string {
	var text strings.Builder
	for row := range strings.SplitSeq(ansi.Strip(s.View().Content), "\n") {
		text.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return text.String()
}
