package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
)

// Run is one change that was made from this machine, as its journal tells it.
type Run = journal.Run

// Share is what a run did with one of its sources.
type Share = journal.Share

// Transformed counts what a transform did to the selected messages.
type Transformed struct {
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
}

// Add counts more.
func (t *Transformed) Add(more Transformed) {
	t.Changed, t.Unchanged, t.Failed = t.Changed+more.Changed, t.Unchanged+more.Unchanged, t.Failed+more.Failed
}

// RunOutcome says in a word or two how a run ended, or that it has not.
func RunOutcome(r *Run) string {
	switch r.State {
	case journal.Running:
		return "running"
	case journal.Killed:
		return "killed, unfinished"
	}
	return string(r.Outcome)
}

// RunVhost names the vhost of a run, or counts them.
func RunVhost(r *Run) string {
	if r.Vhost != "" {
		return r.Vhost
	}
	vhosts := map[string]bool{}
	for _, source := range r.Sources {
		vhosts[source.Vhost] = true
	}
	return human.Plural(len(vhosts), "vhost")
}

// runSources is a line for each source of a run that has several, with its counts once those are known.
func runSources(r *Run) (lines []string) {
	name := func(p journal.Place) string { return p.Name + If(r.Vhost == "", fmt.Sprintf(" in vhost %q", p.Vhost)) }
	for _, s := range r.Queues {
		lines = append(lines, name(s.Place)+": "+Join("moved "+human.Count(s.Moved),
			If(s.Stayed > 0, human.Count(s.Stayed)+" selected and not moved"),
			If(s.InDoubt > 0, "in doubt "+human.Count(s.InDoubt)), If(s.Skipped.Known, "skipped: "+s.Skipped.Value)))
	}
	if lines == nil {
		for _, source := range r.Sources {
			lines = append(lines, name(source))
		}
	}
	return lines
}

func inDoubt(r *Run) (lines []string) {
	if len(r.InDoubtMessages) == 0 { // The first release recorded only ids.
		return r.InDoubtIDs
	}
	for _, m := range r.InDoubtMessages {
		where := "of " + m.Queue + If(r.Vhost == "", fmt.Sprintf(" in vhost %q", m.Vhost))
		lines = append(lines, Join(m.ID, If(m.MessageID != "", fmt.Sprintf("message_id %q", m.MessageID)),
			If(len(r.Sources) > 0 && m.Queue != "", where)))
	}
	return lines
}

// ChangeLines show settings before and after, as a diff does.
func ChangeLines(changes []journal.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, c.Subject, "  - "+c.Before, "  + "+c.After)
	}
	return lines
}

// RunFacts is all that a journal says of its run. clock writes a time.
func RunFacts(r *Run, clock func(time.Time) string) (facts Facts) {
	known := func(n *int) string {
		if n == nil {
			return "?"
		}
		return human.Count(*n)
	}
	facts.Add("run", r.Run)
	if len(r.Changes) > 0 {
		facts.Add("action", fmt.Sprintf("%s on %s", r.Action, r.Source))
		facts.Add("changes", ChangeLines(r.Changes)...)
	} else {
		facts.Add("action", fmt.Sprintf("%s from %s to %s", r.Action, r.Source, r.Target))
		facts.Add("selection", cmp.Or(r.Selection, "all"))
	}
	facts.Add("resumes", r.Resumes)
	facts.Add("undoes", r.Undoes)
	facts.Add("reason", r.Reason)
	facts.Add("by", fmt.Sprintf("%s on %s, as broker user %s",
		cmp.Or(r.User, "?"), cmp.Or(r.Host, "?"), cmp.Or(r.BrokerUser, "?")))
	facts.Add("broker", r.Broker+", "+If(r.Vhost != "", "vhost ")+RunVhost(r))
	facts.Add("context", r.Context)
	facts.Add("started", clock(r.Started))
	if r.Ended != nil {
		facts.Add("ended", clock(*r.Ended))
	}
	outcome := RunOutcome(r) + If(r.State == journal.Unknown, ": it was killed, or is still going")
	facts.Add("outcome", strings.Split(outcome+"\n"+r.Error, "\n")...)
	if len(r.Changes) == 0 {
		facts.Add("counts", fmt.Sprintf("scanned %s, matched %s, moved %s, kept %s, in doubt %s",
			known(r.Scanned), known(r.Matched), human.Count(r.Moved), known(r.Kept), human.Count(r.InDoubt)))
	}
	facts.Add("backup", r.Backup)
	facts.Add("restore", r.Restore.Value)
	facts.Add("resume", r.Resume.Value)
	facts.Add("queues", runSources(r)...)
	facts.Add("warnings", r.Warnings...)
	facts.Add("in doubt", inDoubt(r)...)
	return facts
}
