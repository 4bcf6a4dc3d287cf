package guard_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

var versions = [4]broker.Version{"3.10.8", "3.13.7", "4.2.5", "4.3.5"}

type change func(*guard.Facts)

func factsOf(version broker.Version, changes ...change) guard.Facts {
	f := guard.Facts{
		Queue: mgmt.Queue{
			Name: "dlq", Vhost: "/", Type: mgmt.Quorum, Arguments: amqp.Table{"x-queue-type": "quorum"},
			Policies: mgmt.Policies{Known: true, Effective: amqp.Table{}},
		},
		Version: version, Feeders: opt.Some([]string{}), Recorded: true,
	}
	for _, c := range changes {
		c(&f)
	}
	return f
}

func argument(name string, value any) change {
	return func(f *guard.Facts) { f.Queue.Arguments[name] = value }
}

func policy(key string, value any) change {
	return func(f *guard.Facts) {
		p := &f.Queue.Policies
		p.Name, p.Effective[key] = "p", value
		p.Own = maps.Clone(p.Effective)
	}
}

func limit(n int64) change { return policy("delivery-limit", n) }
func spent(n int64) change { return func(f *guard.Facts) { f.Past.Spent, f.Past.At = n, time.Now() } }
func crashes(n int) change {
	return func(f *guard.Facts) { f.Past.Spent, f.Past.Unfinished = int64(n), n }
}

func fed(f *guard.Facts)        { f.Feeders = opt.Some([]string{"work"}) }
func replicated(f *guard.Facts) { f.Queue.Members = []string{"a", "b", "c"} }
func unrecorded(f *guard.Facts) { f.Recorded = false }
func readOnly(f *guard.Facts)   { f.CannotPublish = "read-only mode forbids renewing them" }
func run(f *guard.Facts)        { f.Removes = true }

func TestDecisionsOnEachVersion(t *testing.T) {
	const read, renew, refuse = guard.Read, guard.ReadAndRenew, guard.Refuse
	type all = [4]guard.Action // on each of versions
	dlx := policy("dead-letter-exchange", "x")
	cases := []struct {
		name    string
		changes []change
		want    all
		reason  string
	}{
		{"defaults", nil, all{read, read, renew, read}, ""},
		{
			"defaults, dead-lettered into", []change{fed}, all{read, read, renew, refuse},
			"from work keep their delivery count",
		},
		{
			"defaults, feeders unknown", []change{func(f *guard.Facts) { f.Feeders.Known = false }},
			all{read, read, renew, refuse}, "unknown",
		},
		{
			"classic", []change{fed, readOnly, func(f *guard.Facts) { f.Queue.Type = mgmt.Classic }},
			all{read, read, read, read}, "",
		},
		{
			"no management API", []change{func(f *guard.Facts) { f.Queue = mgmt.Queue{} }}, all{},
			"without the management API",
		},
		{"a plugin's type", []change{func(f *guard.Facts) { f.Queue.Type = "jms" }}, all{}, "its type is jms"},
		{
			"hidden policies", []change{func(f *guard.Facts) { f.Queue.Policies.Known = false }}, all{},
			"limit is unknown",
		},
		{"argument -1", []change{fed, argument("x-delivery-limit", -1)}, all{refuse, refuse, read, read}, "limit 0"},
		{
			"argument -1, policy 20", []change{argument("x-delivery-limit", -1), limit(20)},
			all{refuse, refuse, renew, read}, "limit 0",
		},
		{"limit 0", []change{limit(0)}, all{}, "limit 0"},
		{"limit 1", []change{limit(1)}, all{renew, renew, renew, read}, ""},
		{"limit 1, replicated", []change{limit(1), replicated}, all{}, "a node that dies"},
		{"one return left, replicated", []change{limit(20), spent(19), replicated}, all{}, "only 1 return left"},
		{"no return left", []change{limit(20), spent(20)}, all{}, "no return left"},
		{"read-only", []change{limit(20), readOnly}, all{refuse, refuse, refuse, read}, "read-only mode"},

		{"unrenewable, unread", []change{limit(20), dlx}, all{read, read, read, read}, ""},
		{"unrenewable, last look", []change{limit(20), dlx, spent(14)}, all{read, read, read, read}, ""},
		{
			"unrenewable, one more", []change{limit(20), dlx, spent(15)}, all{refuse, refuse, refuse, read},
			"dead-letter exchange",
		},
		{"unrenewable, the last look's run", []change{limit(20), dlx, spent(15), run}, all{read, read, read, read}, ""},
		{"unrenewable, limit 1", []change{limit(1), dlx}, all{refuse, refuse, refuse, read}, "cannot be renewed"},

		{"14 crashes", []change{limit(20), crashes(14)}, all{renew, renew, renew, read}, ""},
		{"15 crashes", []change{limit(20), crashes(15)}, all{}, "15 reads in a row"},
		{
			"a message breaks it", []change{limit(20), func(f *guard.Facts) { f.Past.Break = "message 3" }}, all{},
			"message 3",
		},

		{"no record", []change{limit(20), unrecorded}, all{renew, renew, renew, read}, ""},
		{"no record, low limit", []change{limit(5), unrecorded}, all{}, "no folder is writable"},
		{
			"no record, unrenewable", []change{limit(20), dlx, unrecorded}, all{refuse, refuse, refuse, read},
			"no folder is writable",
		},
	}
	for _, c := range cases {
		for i, version := range versions {
			v := guard.Decide(factsOf(version, c.changes...))
			if v.Action != c.want[i] || v.Action == refuse && !strings.Contains(v.Reason, c.reason) {
				t.Errorf("%s on %s: got %d (%s), want %d (%s)", c.name, version, v.Action, v.Reason,
					c.want[i], c.reason)
			}
		}
	}
}

func TestWhatAQueueCouldTellForbidsRenewal(t *testing.T) {
	for reason, c := range map[string]change{
		"dead-letter exchange": argument("x-dead-letter-exchange", ""),
		"message TTL":          policy("message-ttl", 1000),
		"expires":              argument("x-expires", 1000),
		"length limit":         policy("max-length", 5),
		"a length limit":       argument("x-max-length-bytes", 5),
		"x-deduplication":      argument("x-deduplication", true),
		"x-delayed-retry-type": argument("x-delayed-retry-type", "all"),
		"federation-upstream":  policy("federation-upstream", "there"),
		"AMQP 1.0":             func(f *guard.Facts) { f.Past.AMQP10 = true },
	} {
		for _, version := range versions[:3] {
			if v := guard.Decide(factsOf(version, limit(3), c)); v.Action != guard.Read || v.Renews {
				t.Errorf("%s on %s, unread: %+v", reason, version, v)
			}
			if v := guard.Decide(factsOf(version, limit(3), c, spent(2))); v.Action != guard.Refuse ||
				!strings.Contains(v.Reason, reason) {
				t.Errorf("%s on %s, read twice: %+v", reason, version, v)
			}
		}
	}
}

func TestAnUnknownVersionIsSafeOnlyWithoutALimit(t *testing.T) {
	for _, version := range []broker.Version{"", "3.9.29", "4.4.0", "5.0.0"} {
		if v := guard.Decide(factsOf(version, limit(20))); v.Action != guard.Refuse || v.Renews || !v.AtRisk(0) {
			t.Errorf("%q with a limit: %+v", version, v)
		}
	}
	if v := guard.Decide(factsOf("4.4.0", limit(-1), fed)); v.Action != guard.Read {
		t.Errorf("with the limit lifted: %+v", v)
	}
}

// A model of one message under any series of our reads, each of which may crash.
func TestNoSeriesOfAllowedReadsDeletesAMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		most := rapid.Int64Range(0, 25).Draw(t, "limit")
		f := factsOf(rapid.SampledFrom(versions[:]).Draw(t, "version"), limit(most))
		for _, c := range []change{replicated, readOnly, policy("max-length", 5)} {
			if rapid.Bool().Draw(t, "has") {
				c(&f)
			}
		}
		for range 60 {
			f.Removes = rapid.Bool().Draw(t, "run")
			switch v := guard.Decide(f); {
			case v.Action == guard.Refuse:
			case rapid.Bool().Draw(t, "crash"):
				f.Past.Spent, f.Past.Unfinished = f.Past.Spent+v.CrashCost, f.Past.Unfinished+1
			case v.Action == guard.ReadAndRenew && v.Short(f.Past.Spent):
				f.Past = guard.Past{}
			default:
				f.Past = guard.Past{Spent: f.Past.Spent + v.ReadCost}
			}
			if f.Past.Spent > most {
				t.Fatalf("it has been returned %d times", f.Past.Spent)
			}
		}
	})
}

func TestWhatACountOfDeliveriesMeans(t *testing.T) {
	letter := func(count int64, reason string) (m message.Message) {
		m.Headers = amqp.Table{
			"x-delivery-count": count, "x-death": []any{amqp.Table{"queue": "work", "reason": reason}},
		}
		return m
	}
	for _, c := range []struct {
		version     broker.Version
		m           message.Message
		redelivered bool
		want        int64
		doomed      bool
	}{
		{"3.13.7", letter(7, "rejected"), false, 0, false},
		{"3.13.7", letter(20, "rejected"), true, 20, true},
		{"4.2.5", letter(19, "delivery_limit"), true, 19, false},
		{"4.2.5", letter(21, "delivery_limit"), true, 0, false},
		{"4.2.5", letter(21, "rejected"), true, 21, true},
		{"4.3.5", letter(20, "rejected"), true, 20, false},
		{"4.3.5", letter(21, "delivery_limit"), true, 21, true},
	} {
		b := guard.BudgetOf(factsOf(c.version, limit(20)).Queue, c.version)
		if got, _ := b.Spent(c.m, c.redelivered); got != c.want || b.Doomed(got) != c.doomed {
			t.Errorf("%+v: spent %d, doomed %t", c, got, b.Doomed(got))
		}
	}
}

func TestALiftReplacesNoPolicyThatServesOtherQueues(t *testing.T) {
	f := factsOf("4.2.5", limit(3), policy("max-length", 7))
	others := []mgmt.Policy{{Name: "unlimited-dlq", Pattern: "dlq", ApplyTo: "queues", Priority: 2000}}
	want := `rabbitmqctl set_policy -p / --priority 2001 --apply-to queues -- unlimited-dlq-2 '^dlq$' '{"delivery-limit":-1,"max-length":7}'`
	if got := guard.PlanLift(f.Queue, f.Version, others, nil).Command(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
