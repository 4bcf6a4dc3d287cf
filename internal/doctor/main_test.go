package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/cmd"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// Under the name bolthole the test binary is the product, so that fixes can be pasted.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "bolthole" {
		os.Exit(cmd.Main())
	}
	brokertest.Main(m)
}

// healthy starts the name of everything in a test that looks like a fault and is none.
const healthy = "ok"

const (
	patience = 10 * time.Second
	// trendPatience is for checks that compare its halves, each of which needs two samples.
	trendPatience = 4 * mgmt.SampleStep
)

var must = brokertest.Must

// clinic is a vhost to cause faults in.
type clinic struct {
	*brokertest.Vhost
	t        *testing.T
	client   *broker.Client
	patience time.Duration
}

func newClinic(t *testing.T, b brokertest.Broker) *clinic {
	v := b.NewVhost(t)
	return &clinic{v, t, v.Client(), patience}
}

// cases each cause a fault, most beside a healthy look-alike, and paste its fix.
type cases map[string]func(*clinic)

func TestChecks(t *testing.T) {
	t.Parallel()
	runAtOnce(t, brokertest.Shared(t), routingCases, consumerCases, deadLetterCases, lossCases, streamCases, skipCases,
		fateCases, sharedPolicyCases, loopCases, referenceSystems)
}

// runAtOnce gives each case a vhost of its own. They mostly wait for the
// broker's statistics, so they are not held to t.Parallel's few at a time.
func runAtOnce(t *testing.T, b brokertest.Broker, groups ...cases) {
	var all sync.WaitGroup
	for _, group := range groups {
		for name, run := range group {
			all.Go(func() { t.Run(name, func(t *testing.T) { run(newClinic(t, b)) }) })
		}
	}
	all.Wait()
}

// diagnose also holds every report to what is promised of all findings.
func (c *clinic) diagnose() doctor.Report {
	c.t.Helper()
	facts, err := doctor.Gather(c.t.Context(), c.client)
	must(c.t, err)
	facts.SetPatience(c.patience)
	report := doctor.Diagnose(facts)
	for _, f := range report.Findings {
		subjects := append([]string{f.Subject}, f.Also...)
		switch {
		case f.Severity > doctor.Info && slices.ContainsFunc(subjects, func(s string) bool {
			return strings.HasPrefix(s, healthy)
		}):
			c.t.Fatalf("a false alarm: %+v", f)
		case f.Subject == "" || f.Evidence == "" || f.Advice == "" || f.Fix == "" ||
			strings.Contains(f.Summary+f.Evidence+f.Advice, "%!"):
			c.t.Fatalf("an incomplete finding: %+v", f)
		case utf8.RuneCountInString(f.Summary) > doctor.SummaryWidth:
			c.t.Fatalf("too wide: %q", f.Summary)
		}
	}
	return report
}

// until returns the first report that passes a test.
func (c *clinic) until(what string, passes func(doctor.Report) bool) doctor.Report {
	c.t.Helper()
	for deadline := time.Now().Add(brokertest.Patience); ; time.Sleep(time.Second) {
		report := c.diagnose()
		if passes(report) {
			return report
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s; the last report:\n%+v\n%s", what, report, c.figures())
		}
	}
}

// figures are what the broker says of the vhost, to tell a wrong check from a fault that never came about.
func (c *clinic) figures() string {
	var text strings.Builder
	consumers, err := mgmt.Of(c.client).Consumers(c.t.Context())
	fmt.Fprintf(&text, "consumers: %+v %v\n", consumers, err)
	queues, err := mgmt.Of(c.client).Queues(c.t.Context())
	must(c.t, err)
	newest := func(s mgmt.Series) mgmt.Series { return s[:min(len(s), 20)] }
	for _, q := range queues {
		past := c.past(q.Name)
		fmt.Fprintf(&text, "%s: %v ready (%d by AMQP), %v consumers\n  ready %v\n  published %v\n  delivered %v\n",
			q.Name, q.Ready, c.Depth(q.Name), q.Consumers, newest(past.Ready), newest(past.Published),
			newest(past.Delivered))
	}
	return text.String()
}

// headlines are "severity check subject" for the warnings and worse.
func headlines(r doctor.Report) (lines []string) {
	for _, f := range r.Findings {
		if f.Severity > doctor.Info {
			lines = append(lines, headline(f))
		}
	}
	slices.Sort(lines)
	return lines
}

func headline(f doctor.Finding) string { return fmt.Sprint(f.Severity, " ", f.Check, " ", f.Subject) }

// finds waits until the warnings and worse are exactly these, and the first has these phrases. It returns that one.
func (c *clinic) finds(want string, phrases []string, others ...string) (found doctor.Finding) {
	c.t.Helper()
	all := slices.DeleteFunc(append([]string{want}, others...), func(line string) bool {
		return strings.HasPrefix(line, "info")
	})
	slices.Sort(all)
	c.until(fmt.Sprintf("%q with %q beside %q", want, phrases, others), func(r doctor.Report) bool {
		at := slices.IndexFunc(r.Findings, func(f doctor.Finding) bool { return headline(f) == want })
		if at < 0 {
			return false
		}
		found = r.Findings[at]
		lacks := func(phrase string) bool {
			return !strings.Contains(found.Summary+"\n"+found.Evidence+"\n"+found.Advice, phrase)
		}
		return slices.Equal(headlines(r), all) && !slices.ContainsFunc(phrases, lacks)
	})
	return found
}

func saying(phrases ...string) []string { return phrases }

// All the rabbitmqctl processes on a machine share 11 ports.
var shells = make(chan struct{}, 2)

// paste runs a fix in a shell, as its reader would, and returns the output.
func (c *clinic) paste(f doctor.Finding) string {
	c.t.Helper()
	shells <- struct{}{}
	defer func() { <-shells }()
	self, err := os.Executable()
	must(c.t, err)
	home := c.t.TempDir()
	must(c.t, os.Symlink(self, filepath.Join(home, "bolthole")))
	return c.Shell(fmt.Sprintf("set -eo pipefail; cd %[1]s; export PATH=%[1]s:$PATH XDG_CONFIG_HOME=%[1]s "+
		"BOLTHOLE_STATE_DIR=%[1]s BOLTHOLE_URL=%s BOLTHOLE_API=%s\n%s",
		safe.Word(home), c.AMQP(), c.API, f.Fix))
}

// shows pastes a fix that only looks, and requires phrases in what it prints.
func (c *clinic) shows(f doctor.Finding, phrases ...string) {
	c.t.Helper()
	out := c.paste(f)
	for _, phrase := range phrases {
		if !strings.Contains(out, phrase) {
			c.t.Errorf("%s\nprinted no %q:\n%s", f.Fix, phrase, out)
		}
	}
}

// carryOut pastes a fix, or takes its steps as the fix command would. Which of the two a case does changes with the
// broker's version, so that CI has both.
func (c *clinic) carryOut(f doctor.Finding) {
	c.t.Helper()
	if !f.Apply.Known || len(f.Elsewhere) > 0 || (len(c.t.Name())%2 == 0) == c.AtLeast(4, 0) {
		c.paste(f)
		return
	}
	facts, err := doctor.Gather(c.t.Context(), c.client)
	must(c.t, err)
	facts.SetPatience(c.patience)
	steps := f.Steps
	each, _ := doctor.Examine(facts, f.Check)
	for _, other := range each {
		if slices.Contains(f.Fixes, other.Subject) {
			steps = steps.With(other.Steps)
		}
	}
	must(c.t, steps.Check(c.t.Context(), c.client))
	_, err = steps.Run(c.t.Context(), c.client, transfer.NewRun(c.client, "fix", f.Subject), func() error {
		return nil
	})
	must(c.t, err)
}

// cures carries out a fix and waits for its finding to go.
func (c *clinic) cures(f doctor.Finding) {
	c.t.Helper()
	c.carryOut(f)
	c.until("the end of "+headline(f), func(r doctor.Report) bool {
		return !slices.ContainsFunc(r.Findings, func(now doctor.Finding) bool {
			return now.Check == f.Check && (now.Subject == f.Subject || slices.Contains(f.Also, now.Subject))
		})
	})
}

func skipOf(r doctor.Report, check string) string {
	if at := slices.IndexFunc(r.Skipped, func(s doctor.Skip) bool { return s.Check == check }); at >= 0 {
		return r.Skipped[at].Reason
	}
	return ""
}
