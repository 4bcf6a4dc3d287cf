package acceptance

import (
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestHeldDeadLettersAreCounted(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work", brokertest.Type("quorum"), brokertest.DeadLettersTo("gone"),
		amqp.Table{"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"})
	v.Publish("", "work", brokertest.Numbered(3)...)
	v.Reject("work", 3)
	u := newUser(t, v)
	u.eventuallySays([]string{"queues", "-o", "json"}, `"held_dead": 3`, `"delayed": 0`)
	for _, command := range [][]string{{"queues"}, {"describe", "work"}, {"graph"}} {
		u.eventuallySays(command, "3 undelivered dead letters")
	}
}

func TestDescribeShowsTheExpiryThatAQuorumQueueUses(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Policy("work", rabbithole.PolicyDefinition{"expires": 7_200_000})
	v.Queue("work", brokertest.Type("quorum"), amqp.Table{"x-expires": 3_600_000})
	want := "expires 2 h policy for-work, over the argument's 3600000"
	if v.AtLeast(4, 0) {
		want = "expires 1 h argument"
	}
	newUser(t, v).eventuallySays([]string{"describe", "work"}, want)
}

func TestGraphDrawsShovelsWithoutTheirPasswords(t *testing.T) {
	t.Parallel()
	const password = "s3cret-but-wrong"
	v := brokertest.New(t)
	for _, name := range []string{"a", "b", "outbox"} {
		v.Queue(name)
	}
	v.Did(v.Admin.DeclareShovel(v.Name, "near", rabbithole.ShovelDefinition{
		SourceURI: []string{v.AMQP()}, SourceQueue: "a", DestinationURI: []string{v.AMQP()}, DestinationQueue: "b",
	}))
	v.Did(v.Admin.DeclareShovel(v.Name, "far", rabbithole.ShovelDefinition{
		SourceURI: []string{v.AMQP()}, SourceQueue: "outbox", DestinationQueue: "inbox",
		DestinationURI: []string{strings.Replace(v.URL, "guest@", password+"@", 1) + "/no-such-vhost"},
	}))
	u := newUser(t, v)
	u.eventuallySays([]string{"graph"}, "═ shovel near ═▶ b", "shovel far ✗", "queue inbox in vhost no-such-vhost")
	u.run(exitDone, "describe", "b").says("shovel near ◀═ a")
	for format, phrase := range map[string]string{
		"json": `"kind": "shovel"`, "dot": `label="shovel near", style=bold`, "mermaid": `==>|"shovel near"|`,
	} {
		if o := u.run(exitDone, "graph", "-o", format).says(phrase); strings.Contains(o.stdout, password) {
			t.Errorf("the %s output holds a password", format)
		}
	}
	u.logInAs(v, v.User(rabbithole.Permissions{}, "management"))
	u.run(exitDone, "graph").says("the state of shovels is unknown")
}
