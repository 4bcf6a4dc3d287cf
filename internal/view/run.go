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

// RunFacts is all that a journal says of its run. clock writes a time.
func RunFacts(r *Run, clock func(time.Time) string) (facts Facts) {
	known := func(n *int) string {
		if n == nil {
			return "?"
		}
		return human.Count(*n)
	}
	facts.Add("run", r.Run)
	if r.Policy != nil {
		facts.Add("action", fmt.Sprintf("%s on %s", r.Action, r.Source))
		facts.Add("policy", r.Policy.Lines()...)
	} else {
		facts.Add("action", fmt.Sprintf("%s from %s to %s", r.Action, r.Source, r.Target))
		facts.Add("selection", cmp.Or(r.Selection, "all"))
	}
	facts.Add("reason", r.Reason)
	facts.Add("by", fmt.Sprintf("%s on %s, as broker user %s",
		cmp.Or(r.User, "?"), cmp.Or(r.Host, "?"), cmp.Or(r.BrokerUser, "?")))
	facts.Add("broker", fmt.Sprintf("%s, vhost %s", r.Broker, r.Vhost))
	facts.Add("context", r.Context)
	facts.Add("started", clock(r.Started))
	if r.Ended != nil {
		facts.Add("ended", clock(*r.Ended))
	}
	outcome := string(r.Outcome) + If(r.Outcome == journal.Unfinished, ": it was killed, or is still going")
	facts.Add("outcome", strings.Split(outcome+"\n"+r.Error, "\n")...)
	facts.Add("counts", fmt.Sprintf("scanned %s, matched %s, moved %s, kept %s, in doubt %s",
		known(r.Scanned), known(r.Matched), human.Count(r.Moved), known(r.Kept), human.Count(r.InDoubt)))
	facts.Add("backup", r.Backup)
	facts.Add("warnings", r.Warnings...)
	facts.Add("in doubt", r.InDoubtIDs...)
	return facts
}
