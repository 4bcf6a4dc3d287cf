package acceptance

import (
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestDoctorExitsWithFiveAtTheChosenSeverity(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	u := newUser(t, v)
	u.run(exitDone, "doctor", "--fail-on", "warning").says("nothing found")

	v.Queue("work", amqp.Table{"x-message-ttl": 60_000})
	u.run(exitDone, "doctor").says("! work: its TTL deletes messages unseen", "0 critical, 1 warning")
	u.run(exitFindings, "doctor", "--fail-on", "warning")

	const hostile = "a\x1b[2Jb"
	v.Queue(hostile, amqp.Table{"x-dead-letter-exchange": "gone\x1b]0;"})
	if o := u.run(exitFindings, "doctor").
		says(`✗ a\x1b[2Jb: its dead-letter exchange does not exist`); strings.Contains(o.stdout, "\x1b") {
		t.Errorf("a name reached the terminal raw: %q", o.stdout)
	}

	var report struct {
		Version  int
		Findings []struct{ Check, Severity, Subject, Evidence, Fix string }
		Skipped  []struct{ Check, Reason string }
	}
	u.run(exitFindings, "doctor", "-o", "json").decode(&report)
	if report.Version != 1 || len(report.Findings) != 2 || report.Skipped == nil {
		t.Fatalf("got %+v", report)
	}
	if f := report.Findings[0]; f.Check != "dlx-missing" || f.Severity != "critical" || f.Subject != hostile ||
		f.Evidence == "" || f.Fix == "" {
		t.Errorf("the worst finding is %+v", f)
	}
}

func TestDoctorInEveryVhostOfALimitedLogin(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work.dlq")
	v.Publish("", "work.dlq", brokertest.Numbered(2)...)
	login := v.User(rabbithole.Permissions{}, "management")
	u := newUser(t, v)
	u.env = append(u.env, "BOLTHOLE_URL="+strings.Replace(v.URL, "guest:guest", login.User+":"+login.Password, 1))
	var o outcome
	brokertest.Eventually(t, "the broker has counted the dead letters", func() bool {
		o = u.run(exitDone, "doctor", "--all-vhosts")
		return strings.Contains(o.stdout, "2 dead letters")
	})
	o.says("vhost "+v.Name, "bolthole peek work.dlq --group-by error --vhost "+v.Name, "Skipped",
		"partition, node-down", "of them skipped")
	if strings.Contains(o.stdout, login.Password) {
		t.Error("a fix holds the password")
	}
}

func TestDoctorRefusesWrongUsage(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.run(exitUsage, "doctor", "--fail-on", "severe").says("Use warning or critical")
	u.run(exitUsage, "doctor", "work")
	u.run(exitUsage, "doctor", "-A", "--vhost", "x").says("contradict")
}
