package doctor_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	amqp10 "github.com/Azure/go-amqp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// TestOtherClients has a node of its own, for the plugins that the shared one lacks.
func TestOtherClients(t *testing.T) {
	t.Parallel()
	ports, err := node.FreePorts(2)
	must(t, err)
	mqtt, stomp := fmt.Sprint("127.0.0.1:", ports[0]), fmt.Sprint("127.0.0.1:", ports[1])
	n := brokertest.StartNode(t, node.Options{
		Plugins: []string{
			"rabbitmq_shovel_management", "rabbitmq_federation", "rabbitmq_federation_management", "rabbitmq_mqtt",
			"rabbitmq_stomp", "rabbitmq_amqp1_0",
		},
		Config: append(
			[]string{"mqtt.listeners.tcp.1 = " + mqtt, "stomp.listeners.tcp.1 = " + stomp},
			node.FastStats...),
		Advanced: "[{rabbit, [{dead_letter_worker_publisher_confirm_timeout, 1000}]}].",
	})
	runAtOnce(t, brokertest.On(n), moverCases, amqp10Cases, mqttCases(mqtt), stompCases(stomp), cases{
		"held dead letters arrive after the fix": func(c *clinic) {
			c.Queue("dlq")
			c.Policy("dlq", rabbithole.PolicyDefinition{"max-length": 2, "overflow": "reject-publish"})
			c.Queue("work", atLeastOnce, brokertest.DeadLettersTo("dlq"))
			c.fill("work", 9)
			c.Reject("work", 9)
			c.paste(
				c.finds("warning dead-letters-held work", saying("7 dead letters"), "warning dead-letters-waiting dlq"),
			)
			c.WaitDepth("dlq", 9)
		},
	})
}

const wrongPassword = "n0t-the-passw0rd"

func (c *clinic) withWrongPassword() string {
	return strings.Replace(c.AMQP(), "guest@", wrongPassword+"@", 1)
}

func (c *clinic) shovel(name, fromURI, from, toURI, to string) {
	c.Did(c.Admin.DeclareShovel(c.Name, name, rabbithole.ShovelDefinition{
		SourceURI: []string{fromURI}, SourceQueue: from, DestinationURI: []string{toURI}, DestinationQueue: to,
	}))
}

func (c *clinic) requireNoPassword(f doctor.Finding) {
	if text, _ := json.Marshal(f); strings.Contains(string(text), wrongPassword) {
		c.t.Errorf("a password is shown: %s", text)
	}
}

// shovelThatGaveUp does not reconnect, and has failed for a reason that is gone.
func (c *clinic) shovelThatGaveUp() doctor.Finding {
	c.Queue("outbox")
	c.Queue("ok.target")
	c.Publish("", "outbox", brokertest.Numbered(3)...)
	login := c.User(rabbithole.Permissions{})
	c.Did(c.Admin.PutRuntimeParameter("shovel", c.Name, "once", map[string]any{
		"src-uri": strings.Replace(c.AMQP(), "guest:guest", login.User+":"+login.Password, 1), "src-queue": "outbox",
		"dest-uri": c.AMQP(), "dest-queue": "ok.target", "reconnect-delay": 0,
	}))
	f := c.finds("critical mover-down outbox", saying("terminated", "restarts it"))
	c.Did(c.Admin.UpdatePermissionsIn(c.Name, login.User,
		rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}))
	c.consumed("ok.target")
	return f
}

func (c *clinic) shovelled() {
	c.until("the shovel runs", func(r doctor.Report) bool { return len(headlines(r)) == 0 && c.Depth("outbox") == 0 })
}

var moverCases = cases{
	"a shovel with a wrong password": func(c *clinic) {
		c.Queue("ok.source")
		c.consumed("ok.target")
		c.shovel("ok.shovel", c.AMQP(), "ok.source", "amqp:///"+c.Name, "ok.target")
		brokertest.Eventually(c.t, "the healthy shovel runs", func() bool {
			movers := mgmt.Of(c.client).Movers(c.t.Context()).All
			return len(movers) == 1 && movers[0].State == "running"
		})
		c.Queue("outbox")
		c.fill("outbox", 12)
		c.shovel("to-billing", c.AMQP(), "outbox", c.withWrongPassword(), "ok.target")
		phrases := saying("12 ready; its shovel is", "Shovel to-billing", "from queue outbox")
		if c.AtLeast(4, 2) { // Earlier versions may only ever say that it is starting.
			phrases = append(phrases, "failed to connect to destination")
		}
		f := c.finds("critical mover-down outbox", phrases)
		c.requireNoPassword(f)
		// RabbitMQ 3.13 lists no shovel between two attempts to connect.
		if !f.Apply.Known {
			c.shows(f, "ok.shovel")
		}
	},
	"a shovel that has given up is restarted by its command": func(c *clinic) {
		c.paste(c.shovelThatGaveUp())
		c.shovelled()
	},
	"a shovel that has given up is restarted by fix": func(c *clinic) {
		c.shovelThatGaveUp()
		c.applies("mover-down", "outbox", resolved)
		c.shovelled()
	},
	"a shovel that this user may not see is unknown": func(c *clinic) {
		c.Queue("outbox")
		c.fill("outbox", 2)
		c.shovel("to-billing", c.withWrongPassword(), "outbox", c.AMQP(), "elsewhere")

		c.client = broker.New(c.User(rabbithole.Permissions{Read: ".*"}, "monitoring"))
		if c.AtLeast(4, 2) { // RabbitMQ 3.13 lists no shovel between two attempts to connect.
			c.finds("critical no-consumers outbox", saying("Shovel to-billing may be meant to read it"),
				"warning mover-down to-billing")
		}
		if reason := skipOf(c.diagnose(), "mover-down"); !strings.Contains(reason, "policymaker tag") {
			c.t.Errorf("the skip is %q", reason)
		}
		c.client = broker.New(c.User(rabbithole.Permissions{Read: ".*"}, "management"))
		if reason := skipOf(c.diagnose(), "mover-down"); !strings.Contains(reason, "state of shovels is unknown") {
			c.t.Errorf("the skip is %q", reason)
		}
	},
	"federation links with a wrong password are one finding": func(c *clinic) {
		upstream := c.NewVhost(c.t)
		for name, uri := range map[string]string{"east": c.withWrongPassword(), "ok.west": upstream.AMQP()} {
			c.Did(c.Admin.PutFederationUpstream(c.Name, name, rabbithole.FederationDefinition{Uri: []string{uri}}))
			c.Did(c.Admin.PutPolicy(c.Name, name, rabbithole.Policy{
				Pattern: "^" + name, ApplyTo: "exchanges",
				Definition: rabbithole.PolicyDefinition{"federation-upstream": name},
			}))
		}
		c.consumed("ok.reader")
		for _, name := range []string{"east.a", "east.b", "ok.west.a"} {
			upstream.Exchange(name, "topic", nil)
			c.Exchange(name, "topic", nil)
			c.Bind(name, "#", "ok.reader")
		}
		brokertest.Eventually(c.t, "the healthy link runs, and the others have failed", func() bool {
			movers := mgmt.Of(c.client).Movers(c.t.Context()).All
			return len(movers) == 3 && movers[0].Reason != "" && movers[1].Reason != "" && !movers[2].Halted()
		})
		f := c.finds("warning mover-down east.a", saying("upstream east", "ACCESS_REFUSED", "affects east.b"))
		c.requireNoPassword(f)
		c.shows(f, "east.a")
	},
}

// receiver reads a queue over AMQP 1.0. It accepts the first messages, and then keeps all that its credit brings.
// A negative credit is none.
func (c *clinic) receiver(queue string, credit int32, accepts int) {
	ctx := c.t.Context()
	conn, err := amqp10.Dial(ctx, c.URL, &amqp10.ConnOptions{HostName: "vhost:" + c.Name, ContainerID: queue + "-app"})
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(ctx, nil)
	must(c.t, err)
	address := "/amq/queue/" + queue
	if c.AtLeast(4, 0) {
		address = "/queues/" + queue
	}
	link, err := session.NewReceiver(ctx, address, &amqp10.ReceiverOptions{Credit: credit})
	must(c.t, err)
	if credit < 0 && accepts > 0 {
		must(c.t, link.IssueCredit(uint32(accepts)))
	}
	go func() {
		for n := 0; ; n++ {
			m, err := link.Receive(ctx, nil)
			if err != nil {
				return
			}
			if n < accepts {
				_ = link.AcceptMessage(ctx, m)
			}
		}
	}()
}

// stuckQueues are those that have a subscriber which the report marks.
func (c *clinic) stuckQueues() (queues []string) {
	facts, err := doctor.Gather(c.t.Context(), c.client)
	must(c.t, err)
	facts.SetPatience(c.patience)
	subscribers, err := facts.Subscribers()
	must(c.t, err)
	doctor.Diagnose(facts).MarkStuck(subscribers)
	for _, s := range subscribers {
		if s.Stuck {
			queues = append(queues, s.Queue+" by "+string(s.Protocol))
		}
	}
	return queues
}

var amqp10Cases = cases{
	"an AMQP 1.0 receiver that never settles": func(c *clinic) {
		c.Queue("ok.work")
		c.receiver("ok.work", 10, 1<<30)
		c.keepFilling("ok.work", 200*time.Millisecond)
		c.Queue("work")
		c.receiver("work", 5, 0)
		c.keepFilling("work", time.Second)
		f := c.finds("warning stuck-consumer work", saying("5 messages held", "AMQP 1.0 receiver", "settled nothing"))
		if r := c.diagnose(); len(r.Findings) != 1 {
			c.t.Errorf("a receiver has no prefetch to set, yet: %+v", r.Findings)
		}
		if stuck := c.stuckQueues(); !slices.Equal(stuck, []string{"work by AMQP 1.0"}) {
			c.t.Errorf("marked as stuck: %q", stuck)
		}
		c.cures(f)
	},
	"an AMQP 1.0 receiver that stops settling": func(c *clinic) {
		c.Queue("work")
		c.fill("work", 20)
		c.receiver("work", 5, 3)
		c.finds("warning stuck-consumer work", saying("AMQP 1.0 receiver", "settled nothing"))
	},
	"an AMQP 1.0 receiver that is out of credit": func(c *clinic) {
		c.Queue("work")
		c.fill("work", 8)
		c.receiver("work", -1, 3)
		c.keepFilling("work", time.Second)
		c.finds("warning stuck-consumer work", saying("no link credit", "grant credit again"))
	},
}

func (c *clinic) dialRaw(address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// mqttSubscriber subscribes to the topic t with QoS 1 over MQTT 3.1.1, and never sends a PUBACK.
func (c *clinic) mqttSubscriber(address, id string, cleanSession bool) net.Conn {
	conn := c.dialRaw(address)
	text := func(s string) string { return string([]byte{0, byte(len(s))}) + s }
	ask := func(kind byte, body string, answerLength int) {
		_, err := conn.Write(append([]byte{kind, byte(len(body))}, body...))
		must(c.t, err)
		_, err = io.ReadFull(conn, make([]byte, answerLength))
		must(c.t, err)
	}
	flags := "\xc0"
	if cleanSession {
		flags = "\xc2"
	}
	ask(0x10, text("MQTT")+"\x04"+flags+"\x00\x00"+text(id)+text(c.Name+":guest")+text("guest"), 4)
	ask(0x82, "\x00\x01"+text("t")+"\x01", 5)
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	return conn
}

func mqttCases(address string) cases {
	return cases{
		"an MQTT client that acknowledges nothing": func(c *clinic) {
			c.mqttSubscriber(address, "sensor", true)
			c.Publish("amq.topic", "t", brokertest.Numbered(15)...)
			c.finds("warning stuck-consumer mqtt-subscription-sensorqos1", saying("MQTT client sensor", "PUBACK"))
		},
		"an MQTT session whose client is away": func(c *clinic) {
			must(c.t, c.mqttSubscriber(address, "phone", false).Close())
			brokertest.Eventually(c.t, "the client has gone", func() bool {
				q, err := c.Ch.QueueDeclarePassive("mqtt-subscription-phoneqos1", true, false, false, false, nil)
				return err == nil && q.Consumers == 0
			})
			c.Publish("amq.topic", "t", brokertest.Numbered(3)...)
			c.finds("info no-consumers mqtt-subscription-phoneqos1", saying("session of MQTT client phone"))
		},
	}
}

func stompCases(address string) cases {
	subscribe := func(c *clinic, queue, ackMode string) {
		c.Queue(queue)
		conn := c.dialRaw(address)
		fmt.Fprintf(conn, "CONNECT\naccept-version:1.2\nhost:%s\nlogin:guest\npasscode:guest\n\n\x00", c.Name)
		_, err := bufio.NewReader(conn).ReadString(0)
		must(c.t, err)
		fmt.Fprintf(conn, "SUBSCRIBE\nid:0\ndestination:/amq/queue/%s\nack:%s\n\n\x00", queue, ackMode)
		go func() { _, _ = io.Copy(io.Discard, conn) }()
	}
	return cases{
		"STOMP subscribers": func(c *clinic) {
			subscribe(c, "greedy", "client")
			subscribe(c, "careless", "auto")
			subscribe(c, "hung", "client")
			c.fill("hung", 4)
			const stuck = "warning stuck-consumer hung"
			f := c.finds(stuck, saying("STOMP subscriber", "sent an ACK for nothing"))
			c.finds("info prefetch-hog greedy", saying("prefetch-count header"), stuck)
			c.finds("info prefetch-hog careless", saying("ack:client-individual"), stuck)
			c.paste(f)
			c.WaitDepth("hung", 4)
		},
	}
}
