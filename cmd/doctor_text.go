package cmd

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// proseWidth fits any terminal. Commands are never wrapped, so that they can be pasted.
const proseWidth = 79

func reportText(r *view.Diagnosis, vhost string) string {
	var text strings.Builder
	prose := func(s string) { text.WriteString(paragraph(s)) }
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s %s: %s\n  %s · %s", view.Mark(f.Severity), safe.Line(f.Subject), safe.Line(f.Summary),
			f.Severity, f.Check)
		if vhost == inspect.AllVhosts && f.Vhost != "" {
			text.WriteString(" · vhost " + safe.Line(f.Vhost))
		}
		text.WriteString("\n")
		prose(f.Evidence)
		prose(f.Advice)
		if f.Apply.Known {
			fmt.Fprintf(&text, "      %s\n  Or, on a node:\n", safe.Line(f.Apply.Value))
		}
		for command := range strings.SplitSeq(f.Fix, "\n") {
			fmt.Fprintln(&text, "     ", safe.Line(command))
		}
		text.WriteString("\n")
	}

	for _, group := range r.SkipGroups() {
		text.WriteString("? Skipped, wholly or in part\n")
		prose(strings.Join(group.Checks, ", ") + ": " + group.Reason)
		text.WriteString("\n")
	}
	return text.String() + verdict(r, vhost) + "\n"
}

func verdict(r *view.Diagnosis, vhost string) string {
	counts := r.Tally()
	found := "nothing found"
	if len(r.Findings) > 0 {
		found = fmt.Sprintf("%d critical, %s, %d info", counts[doctor.Critical],
			human.Plural(counts[doctor.Warning], "warning"), counts[doctor.Info])
	}
	if r.Ignored > 0 {
		found += fmt.Sprintf("; %s ignored", human.Count(r.Ignored))
	}
	checks := human.Plural(len(doctor.Checks()), "check")
	if len(r.Skipped) > 0 {
		checks += fmt.Sprintf(", %d of them skipped", len(r.Skipped))
	}
	where := "Vhost " + safe.Line(vhost)
	if vhost == inspect.AllVhosts {
		where = "Every vhost"
	}
	return fmt.Sprintf("%s: %s (%s).", where, found, checks)
}

// paragraph indents and wraps text at spaces only: a name broken at a hyphen cannot be copied.
func paragraph(s string) string {
	text, line := "", " "
	for word := range strings.FieldsSeq(safe.Line(s)) {
		if line != " " && ansi.StringWidth(line+" "+word) > proseWidth {
			text, line = text+line+"\n", " "
		}
		line += " " + word
	}
	return text + line + "\n"
}
