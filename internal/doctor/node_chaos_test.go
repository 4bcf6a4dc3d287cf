//go:build chaos

package doctor_test

import (
	"fmt"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/streamtest"
)

func (c *clinic) ctl(n *node.Node, args ...string) {
	c.t.Helper()
	_, err := n.Ctl(c.t.Context(), args...)
	must(c.t, err)
}

func (c *clinic) findsNothing() {
	c.t.Helper()
	c.until("no warning", func(r doctor.Report) bool { return !r.Reaches(doctor.Warning) })
}

func TestChaosBlockedPublishers(t *testing.T) {
	n := brokertest.StartNode(t, node.Options{Config: node.FastStats})

	t.Run("a memory alarm and its victims are one finding", func(t *testing.T) {
		c := newClinic(t, brokertest.On(n))
		c.consumed("ok.work")
		c.keepFilling("ok.work", 100*time.Millisecond)
		c.waitForCounter("ok.work")
		c.findsNothing()
		c.ctl(n, "set_vm_memory_high_watermark", "absolute", "1000000")
		f := c.finds("critical alarm "+n.Name,
			saying("memory alarm", "the limit is 977 KiB", "1 connection, from repeater", "Most goes to"))

		admin := c.client
		c.client = broker.New(c.User(rabbithole.Permissions{}, "management"))
		overview, err := mgmt.Of(c.client).Overview(t.Context())
		must(t, err)
		c.shows(c.finds("critical alarm "+overview.ClusterName, saying("resource alarm")), "emory")
		c.client = admin
		c.cures(f)
		c.ctl(n, "set_vm_memory_high_watermark", "0.4")
		c.findsNothing()
	})

	t.Run("disk alarm", func(t *testing.T) {
		c := newClinic(t, brokertest.On(n))
		c.ctl(n, "set_disk_free_limit", "100000GB")
		c.cures(c.finds("critical alarm "+n.Name, saying("disk alarm", "wants 91 TiB")))
	})

	t.Run("flow control", func(t *testing.T) {
		c := newClinic(t, brokertest.On(n))
		c.consumed("slow")
		// A queue without statistics is asked for its counts, and once suspended it would not answer.
		brokertest.Eventually(t, "the queue has statistics", func() bool {
			page, err := mgmt.Of(c.client).QueuePage(t.Context(), 1, 1)
			return err == nil && page.Queues[0].Ready.Known
		})
		queue := fmt.Sprintf(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"%s">>, queue, <<"slow">>)), `, c.Name)
		c.ctl(n, "eval", queue+"sys:suspend(amqqueue:get_pid(Q)).")
		_, ch := c.dial("firehose")
		go func() {
			for _, m := range brokertest.Numbered(3000) {
				_ = ch.Publish("", "slow", false, false, m)
			}
		}()
		f := c.finds("warning blocked-publishers firehose", saying("flow control", "0/s get through"))
		c.ctl(n, "eval", queue+"sys:resume(amqqueue:get_pid(Q)).")
		c.shows(f, "slow")
		c.findsNothing()
	})
}

func TestChaosStreamProtocolReaders(t *testing.T) {
	opts, port := streamtest.Options(t)
	opts.Config = append(opts.Config, node.FastStats...)
	c := newClinic(t, brokertest.On(brokertest.StartNode(t, opts)))
	small := amqp.Table{"x-max-length-bytes": 20_000, "x-stream-max-segment-size-bytes": 5000}
	fillInChunks := func(name string, chunks int) {
		for range chunks {
			c.fill(name, 20)
		}
	}

	c.Queue("ok.tail", stream)
	fillInChunks("ok.tail", 20)
	streamtest.Subscribe(t, port, c.Name, "ok.tail", "current", 399)
	c.Queue("events", stream)
	fillInChunks("events", 20)
	slow := streamtest.Subscribe(t, port, c.Name, "events", "slow", 0)
	c.shows(c.finds("warning stream-lag events", saying("slow (127.0.0.1) is 3")), "slow")
	must(t, slow.Close())

	c.Queue("short", stream, small)
	c.fill("short", 1)
	overtaken := streamtest.Subscribe(t, port, c.Name, "short", "overtaken", 0)
	overtaken.Store(0)
	fillInChunks("short", 100)
	c.shows(c.finds("critical stream-lag short", saying("overtaken", "retention has deleted")), `{"n":`)

	if c.AtLeast(3, 13) { // earlier versions do not list stored offsets
		stored := func() bool {
			offsets, err := mgmt.Of(c.client).StoredOffsets(t.Context(), "short")
			must(t, err)
			return len(offsets) > 0
		}
		if stored() {
			t.Error("the runbook says that the broker forgets an offset that retention has passed")
		}
		overtaken.Store(0)
		brokertest.Eventually(t, "the offset is stored", stored)
		must(t, overtaken.Close())
		streamtest.Subscribe(t, port, c.Name, "short", "current", 2000)
		c.finds("warning stream-lag short", saying("overtaken, which is not connected"))
	}
}

// The shared node samples ten times as often as a real one, whose figures skip and lag.
func TestChaosAtTheDefaultStatisticsInterval(t *testing.T) {
	runAtOnce(t, brokertest.On(brokertest.StartNode(t, node.Options{})), consumerCases, loopCases, streamCases,
		referenceSystems)
}

func TestChaosWithoutStatistics(t *testing.T) {
	for setting, skipped := range map[string][]string{
		"management_agent.disable_metrics_collector = true": {
			"no-consumers", "stuck-consumer", "unroutable", "transient-messages", "blocked-publishers",
		},
		"management.rates_mode = none": {
			"stuck-consumer", "unroutable", "falling-behind", "redelivery-storm",
		},
	} {
		t.Run(setting, func(t *testing.T) {
			c := newClinic(t, brokertest.On(brokertest.StartNode(t, node.Options{
				Config: append([]string{setting}, node.FastStats...),
			})))
			c.consumed("ok.work")
			c.Queue("work")
			c.Policy("work", rabbithole.PolicyDefinition{"dead-letter-exchange": "gone"})
			c.Queue("other.dlq")
			c.fill("other.dlq", 2)
			c.finds("critical dlx-missing work", nil, "warning dead-letters-waiting other.dlq")
			report := c.diagnose()
			for _, check := range skipped {
				if skipOf(report, check) == "" {
					t.Errorf("%s is not among %+v", check, report.Skipped)
				}
			}
		})
	}
}

func TestChaosShovelsWithoutTheirManagementPlugin(t *testing.T) {
	c := newClinic(t, brokertest.On(brokertest.StartNode(t, node.Options{
		Config: node.FastStats, Plugins: []string{"rabbitmq_shovel"},
	})))
	c.Queue("outbox")
	c.fill("outbox", 2)
	c.shovel("to-billing", c.withWrongPassword(), "outbox", c.AMQP(), "elsewhere")
	c.finds("critical no-consumers outbox", saying("Shovel to-billing may be meant to read it"))
	const want = "without the rabbitmq_shovel_management plugin, the state of shovels is unknown"
	if reason := skipOf(c.diagnose(), "mover-down"); reason != want {
		t.Errorf("the skip is %q", reason)
	}
}
