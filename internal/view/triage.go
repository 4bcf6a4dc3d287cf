package view

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/triage"
)

// Triage is what died in some queues, why, since when, and what the letters of each cause have in common.
type Triage struct {
	Versioned
	Time time.Time `json:"time"` // when the read began
	triage.Result
	Complete bool            `json:"complete"`
	Queues   []scan.Coverage `json:"queues"`
	Warnings []string        `json:"warnings"`
	Effects  effect.List     `json:"effects"`

	Report scan.Report `json:"-"`
}

// Headline counts the letters, the queues that hold them, and the causes.
func (t *Triage) Headline() string {
	var read, holding int
	for _, q := range t.Queues {
		if q.Scanned > 0 || !q.Skipped.Known {
			read++
		}
		if q.Matched > 0 {
			holding++
		}
	}
	scanned := If(t.Report.Scanned > t.Letters, " (of "+human.Count(t.Report.Scanned)+" read)")
	switch {
	case read == 0:
		return "No queue could be read"
	case t.Letters == 0 && scanned != "":
		return "None of " + human.Plural(t.Report.Scanned, "dead letter") + " in " + human.Plural(read, "queue") +
			" is selected"
	case t.Letters == 0:
		return "No dead letters" + If(!t.Complete, " were seen") + " in " + human.Plural(read, "queue")
	}
	return fmt.Sprintf("%s%s in %s, with %s%s", human.Plural(t.Letters, "dead letter"), scanned,
		human.Plural(holding, "queue"), If(t.Folded > 0, "over "), human.Plural(len(t.Causes), "cause"))
}

// Label names one of the queues: with its vhost, where they are in more than one.
func (t *Triage) Label(name, vhost string) string {
	severalVhosts := slices.ContainsFunc(t.Queues, func(q scan.Coverage) bool { return q.Vhost != vhost })
	return name + If(severalVhosts, " in "+vhost)
}

// Unread lists the queues of which nothing was read, and those of which only a part was.
func (t *Triage) Unread() (wholly, partly []scan.Coverage) {
	for _, q := range t.Queues {
		switch {
		case q.Complete:
		case q.Scanned == 0 && q.Skipped.Known:
			wholly = append(wholly, q)
		default:
			partly = append(partly, q)
		}
	}
	return wholly, partly
}

// CauseSize is a cause's count, with its share of all the letters.
func (t *Triage) CauseSize(c triage.Cause) string {
	share := Percent(float64(c.Count) / float64(t.Letters))
	return If(c.Approximate, "at least ") + human.Count(c.Count) + " (" + share + ")"
}

// Bars draws a timeline. A step with no death is a dot, so that one with any stands out.
func Bars(counts []int) string {
	levels := []rune("·▁▂▃▄▅▆▇")
	bars := make([]rune, len(counts))
	for i, count := range counts {
		highest := max(slices.Max(counts), 1)
		bars[i] = levels[(count*(len(levels)-1)+highest-1)/highest]
	}
	return string(bars)
}

// CauseWhen is a cause's timeline between its first death and its last.
func CauseWhen(c triage.Cause, now time.Time) string {
	if !c.First.Known {
		return "unknown"
	}
	first, last := human.ShortTime(c.First.Value, now), human.ShortTime(c.Last.Value, now)
	if first == last {
		return first
	}
	return first + " " + Bars(c.Timeline.Counts) + " " + last
}

// CauseState says whether a cause has stopped.
func CauseState(c triage.Cause, now time.Time) string {
	ago := human.Duration(now.Sub(c.Last.Value).Truncate(time.Second)) + " ago"
	undated := If(c.Undated > 0, human.Count(c.Undated)+" with no known time")
	switch {
	case !c.Last.Known:
		return "no time of death is recorded"
	case !c.Stopped.Known:
		return Join("last seen "+ago, "may not have stopped", undated)
	case c.Stopped.Value:
		return "stopped " + ago
	}
	return Join("still going", "last "+ago, undated)
}

// CauseOrigins names at most so many of the queues in which a cause's letters failed, and says whether they have
// consumers. Those that lack them are named first, since a redrive to them would only wait.
func CauseOrigins(c triage.Cause, most int) string {
	var missing, idle, unknown, consumed []string
	severalVhosts := slices.ContainsFunc(c.Origins, func(o triage.Origin) bool { return o.Vhost != c.Origins[0].Vhost })
	for _, o := range c.Origins {
		name := o.Name + If(severalVhosts, " in "+o.Vhost)
		switch {
		case o.Missing:
			missing = append(missing, name)
		case !o.Consumers.Known:
			unknown = append(unknown, name)
		case o.Consumers.Value == 0:
			idle = append(idle, name)
		default:
			consumed = append(consumed, name)
		}
	}
	var parts []string
	add := func(names []string, state string) {
		switch {
		case len(names) == 0:
			return
		case most > 0:
			parts = append(parts, human.Some(names, most)+" ("+state+")")
		default:
			parts = append(parts, human.Count(len(names))+If(len(parts) > 0, " more")+" ("+state+")")
		}
		most -= len(names)
	}
	add(missing, "not found")
	add(idle, "no consumers")
	add(unknown, "consumers unknown")
	add(consumed, "with consumers")
	if c.MoreOrigins > 0 {
		parts = append(parts, "others for "+human.Plural(c.MoreOrigins, "letter"))
	}
	if c.NoOrigin > 0 {
		parts = append(parts, "unknown for "+human.Plural(c.NoOrigin, "letter"))
	}
	return strings.Join(parts, "; ")
}

// CommonLine is a finding in words: "100% have json.client.version = 7.1; 0% of the rest do".
func CommonLine(c triage.Common) string {
	return CommonLineWith(c, func(text string) string { return text })
}

// CommonLineWith is CommonLine with the broker's part of it passed through quote.
func CommonLineWith(c triage.Common, quote func(string) string) string {
	ours, theirs := CommonShares(c)
	line := ours + " have " + quote(c.Field+" = "+CommonValue(c))
	if !c.Rest.Known {
		return line + "; there is no other cause to compare"
	}
	return line + "; " + theirs + " of the rest do"
}

// CommonShares writes a finding's two shares. Each is rounded to the side on which it stays true.
func CommonShares(c triage.Common) (ofCause, ofRest string) {
	const slack = 1e-9 // 0.29 * 100 is just under 29.
	ofCause, ofRest = Percent(c.Share), c.Rest.Format(Percent)
	if c.ShareIsBound {
		ofCause = fmt.Sprintf("at least %.0f%%", math.Floor(100*c.Share+slack))
	}
	if c.RestIsBound && c.Rest.Value >= 0.01 {
		ofRest = fmt.Sprintf("at most %.0f%%", math.Ceil(100*c.Rest.Value-slack))
	}
	return ofCause, ofRest
}

// Percent writes a share from 0 to 1. Only none is 0%, and only all is 100%.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

var plainValue = regexp.MustCompile(`^[\w.@:/+-]+$`)

// CommonValue writes a finding's value. Text is quoted only where it could be misread.
func CommonValue(c triage.Common) string {
	text, isText := c.Value.(string)
	switch {
	case !isText:
		doc, _ := json.Marshal(c.Value) // It is a finite number, a bool or nil.
		return string(doc)
	case plainValue.MatchString(text) && text != "null" && text != "true" && text != "false":
		return text
	}
	return strconv.Quote(text)
}
