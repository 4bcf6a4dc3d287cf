package acceptance

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type fixResult struct {
	Run      string
	Resolved bool
	Changes  []struct{ Subject, Before, After string }
}

func policiesOf(t *testing.T, v *bt.Vhost) map[string]rabbithole.Policy {
	t.Helper()
	list, err := v.Admin.ListPoliciesIn(v.Name)
	bt.Must(t, err)
	byName := map[string]rabbithole.Policy{}
	for _, p := range list {
		byName[p.Name] = p
	}
	return byName
}

func TestAFixDeclaresWhatIsMissingOnlyOnceItIsConfirmed(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("-work", amqp.Table{"x-dead-letter-exchange": "gone"})
	u := newUser(t, v)
	var report struct{ Findings []struct{ Apply string } }
	u.run(exitFindings, "doctor", "-o", "json").decode(&report)
	printed := strings.Fields(report.Findings[0].Apply)[1:]
	with := func(flags ...string) []string { return append(append(printed[:2:2], flags...), printed[2:]...) }

	u.run(exitUsage, "fix", "dlx-mising", "work").says("dlx-missing")
	u.run(exitFailed, "fix", "dlx-missing", "other", "--yes").says("finds nothing", "It does on: -work")
	u.run(exitDone, with("--dry-run", "--read-only")...).says("exchange gone", "- none", "+ fanout", "may put the old")
	u.run(exitRefused, with()...).says("no terminal")
	u.run(exitRefused, with("--yes", "--read-only")...).says("read-only")
	onlyReads := newUser(t, v).loggingIn(v.User(rabbithole.Permissions{Read: ".*"}, "monitoring"))
	onlyReads.run(exitRefused, with("--yes")...).says("permission", "gone.dlq", "rabbitmqctl import_definitions")
	u.run(exitFindings, "doctor")

	var result fixResult
	u.run(exitDone, with("--yes", "-o", "json", "--reason", "INC-1")...).decode(&result)
	if !result.Resolved || len(result.Changes) != 3 {
		t.Errorf("the result is %+v", result)
	}
	v.Publish("", "-work", bt.Numbered(2)...)
	v.Reject("-work", 2)
	v.Expect("gone.dlq", "0", "1")
	u.run(exitDone, "history", result.Run).says("fix on -work", "INC-1", "+ fanout")
	u.run(exitRefused, "undo", result.Run, "--yes").says("set no policy")
	u.run(exitFailed, with("--yes")...).says("finds nothing")
}

func TestUndoPutsAPolicyBackUnlessThatWouldCost(t *testing.T) {
	t.Parallel()
	for name, pattern := range map[string]string{"changed in place": "^dlq$", "outranked": "dlq"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := bt.New(t)
			v.WorkAndDLQ()
			v.Did(v.Admin.PutPolicy(v.Name, "tidy", rabbithole.Policy{
				Pattern: pattern, ApplyTo: "queues", Priority: 3,
				Definition: rabbithole.PolicyDefinition{"max-length": 3, "overflow": "drop-head"},
			}))
			before, u := policiesOf(t, v), newUser(t, v)
			fix := []string{"fix", "dlq-drops", "dlq", "--yes", "-o", "json"}
			refused := newUser(t, v).loggingIn(v.User(rabbithole.Permissions{Configure: ".*"}, "monitoring")).
				run(exitRefused, fix...).says("no policymaker tag", "rabbitmqctl set_policy")
			var result fixResult
			u.run(exitDone, fix...).decode(&result)
			if c := result.Changes[0]; !strings.Contains(c.Before, "max-length") ||
				strings.Contains(c.After, "max-length") {
				t.Errorf("the change is %+v", c)
			}
			fixed := policiesOf(t, v)

			v.Fail("", "work", bt.Numbered(5)...)
			u.run(exitRefused, "undo", result.Run, "--yes").says("would delete messages", "max-length of 3")
			v.Expect("dlq", bt.Count(0, 5)...)
			bt.Eventually(t, "undo finds room", func() bool {
				return u.command("undo", result.Run, "--yes").Run() == nil
			})
			if now := policiesOf(t, v); !reflect.DeepEqual(now, before) {
				t.Errorf("undo left %+v, want %+v", now, before)
			}
			u.run(exitDone, "undo", result.Run, "--yes").says("already as it was")

			v.Shell(regexp.MustCompile(`rabbitmqctl.*`).FindString(refused.stderr))
			if now := policiesOf(t, v); !reflect.DeepEqual(now, fixed) {
				t.Errorf("the printed command left %+v, and fix %+v", now, fixed)
			}
			for _, p := range fixed {
				p.Priority += 10
				v.Did(v.Admin.PutPolicy(v.Name, p.Name, p))
			}
			u.run(exitRefused, "undo", result.Run, "--yes").says("has changed since")
		})
	}
}

func TestIgnoredFindingsAreCountedAndFailNoProbe(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("batch.a", amqp.Table{"x-dead-letter-exchange": "gone"})
	v.WorkAndDLQ()
	v.Fail("", "work", bt.Numbered(3)...)
	u := newUser(t, v)
	u.run(exitUsage, "doctor", "--ignore", "dlx").says("there is no check")
	u.run(exitUsage, "doctor", "--ignore", "dlx-missing:")
	u.run(exitFindings, "doctor", "--ignore", "dlx-missing:other")
	u.run(exitDone, "doctor", "--ignore", "dlx-missing:batch.*").says("1 ignored")

	bt.Eventually(t, "the letters are counted", func() bool {
		return strings.Contains(u.run(exitFindings, "doctor").stdout, "3 dead letters")
	})
	for below, want := range map[string]exitCode{"3": exitFindings, "4": exitDone} {
		u.configure(v, "    ignore:\n      - {check: dlx-missing}\n"+
			"      - {check: dead-letters-waiting, below: "+below+"}")
		var report struct{ Ignored int }
		u.run(want, "doctor", "--fail-on", "warning", "-o", "json").decode(&report)
		if (report.Ignored == 2) != (want == exitDone) {
			t.Errorf("below %s, %d are ignored", below, report.Ignored)
		}
	}
}
