package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/triage"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// A ticket has a size limit too. --full lifts these.
const causesInTicket, namesInTicket, runsInTicket = 20, 20, 20

// runsOfIncident picks the runs in the triaged vhosts since the first death, oldest first. Those of the last day always
// count, since a cause that has been redriven leaves no death to date it by.
func runsOfIncident(runs []view.Run, t *view.Triage, c *inspect.Client) []view.Run {
	since := t.Time.Add(-24 * time.Hour)
	for _, cause := range t.Causes {
		if cause.First.Known && cause.First.Value.Before(since) {
			since = cause.First.Value
		}
	}
	triaged := map[string]bool{}
	for _, q := range t.Queues {
		triaged[q.Vhost] = true
	}
	runs = slices.DeleteFunc(runs, func(r view.Run) bool {
		sameBroker := r.Broker == c.Address() || slices.Contains(c.Options().AMQP, r.Broker)
		sameVhost := triaged[r.Vhost] ||
			slices.ContainsFunc(r.Sources, func(source journal.Place) bool { return triaged[source.Vhost] })
		return !sameBroker || !sameVhost || r.Started.Before(since)
	})
	slices.Reverse(runs)
	return runs
}

// ticket writes a triage as Markdown. Text from the broker or a user is only ever in code spans and blocks, where no
// link, mention or HTML acts. It has no tables, since renderers disagree on how a cell's code escapes a bar.
type ticket struct {
	*view.Triage
	strings.Builder
	full bool
}

func triageMarkdown(t *view.Triage, broker string, runs []view.Run, full bool) string {
	m := &ticket{Triage: t, full: full}
	var vhosts []string
	for _, q := range t.Queues {
		vhosts = append(vhosts, safe.Code(q.Vhost))
	}
	m.line("## %s\n", t.Headline())
	m.line("As of %s, on %s, vhost %s.", human.Time(t.Time), safe.Code(broker), human.Few(slices.Compact(vhosts)))
	m.gaps()
	shown := m.most(len(t.Causes), causesInTicket)
	for _, c := range t.Causes[:shown] {
		m.cause(c)
	}
	if rest := t.Causes[shown:]; len(rest) > 0 {
		m.line("\nAnd %s.", moreCauses(rest))
	}
	m.runs(runs)
	return m.String()
}

func (m *ticket) line(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

func (m *ticket) most(count, limit int) int {
	if m.full {
		return count
	}
	return min(count, limit)
}

// gaps says what the figures leave out.
func (m *ticket) gaps() {
	wholly, partly := m.Unread()
	if len(wholly)+len(partly)+len(m.Notes)+len(m.Effects)+m.Report.Undated > 0 {
		m.line("")
	}
	for _, q := range wholly {
		m.line("- **Not read:** %s: %s", safe.Code(m.Label(q.Name, q.Vhost)), safe.Code(q.Skipped.Value))
	}
	for _, q := range partly {
		m.line("- **Read in part:** %s, %s%s", safe.Code(m.Label(q.Name, q.Vhost)), human.Plural(q.Scanned, "message"),
			view.If(q.Skipped.Known, ": "+safe.Code(q.Skipped.Value)))
	}
	if m.Report.Undated > 0 {
		m.line("- **Left out:** %s with no known time of death", human.Plural(m.Report.Undated, "message"))
	}
	for _, effect := range m.Effects.Lines() {
		m.line("- **Effect of the read:** %s", safe.Code(effect))
	}
	for _, note := range m.Notes {
		m.line("- **Note:** %s", note)
	}
}

func (m *ticket) cause(c triage.Cause) {
	m.line("\n### %s: %s\n", m.CauseSize(c), safe.Code(c.Name))
	if c.Error.Known && c.Error.Value != c.Name {
		m.line("- **Error:** %s", safe.Code(c.Error.Value))
	}
	when := ""
	if c.First.Known {
		when = human.Time(c.First.Value) + " " + safe.Code(view.Bars(c.Timeline.Counts)) + " " +
			human.Time(c.Last.Value)
	}
	m.line("- **When:** %s", view.Join(when, view.CauseState(c, m.Time)))

	c.Origins = slices.Clone(c.Origins)
	for i, o := range c.Origins {
		c.Origins[i].Name, c.Origins[i].Vhost = safe.Code(o.Name), safe.Code(o.Vhost)
	}
	m.line("- **From:** %s", view.CauseOrigins(c, m.most(len(c.Origins), namesInTicket)))
	var queues []string
	for _, q := range c.Queues {
		queues = append(queues, safe.Code(m.Label(q.Name, q.Vhost))+" ("+human.Count(q.Count)+")")
	}
	m.line("- **Waiting in:** %s", view.Join(human.Some(queues, m.most(len(queues), namesInTicket)),
		view.If(c.MoreQueues > 0, "others ("+human.Count(c.MoreQueues)+")")))
	for _, value := range c.Common {
		m.line("- **In common:** %s", view.CommonLineWith(value, safe.Code))
	}
	m.line("\n%s", safe.Fenced("sh", c.Command))
}

func (m *ticket) runs(runs []view.Run) {
	m.line("\n### Runs so far\n")
	if len(runs) == 0 {
		m.line("None is recorded on this machine.")
	}
	earlier := len(runs) - m.most(len(runs), runsInTicket)
	if earlier > 0 {
		m.line("- %s", human.Plural(earlier, "earlier run"))
	}
	for _, r := range runs[earlier:] {
		m.line("- %s: %s of %s by %s: %s", human.Time(r.Started), safe.Code(r.Action), safe.Code(r.Source),
			safe.Code(cmp.Or(r.User, "?")), view.Join(
				safe.Code(view.RunOutcome(&r)), view.If(len(r.Changes) == 0, "moved "+human.Count(r.Moved)),
				view.If(r.InDoubt > 0, "**"+human.Count(r.InDoubt)+" in doubt**"),
				view.If(r.Selection != "", "selection "+safe.Code(r.Selection)),
				view.If(r.Reason != "", "reason "+safe.Code(r.Reason)), "run "+safe.Code(r.Run)))
	}
}
