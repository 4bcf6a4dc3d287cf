package letters

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// This file says how much a reading covers, and what it left out.

// state says how much of the queues the snapshot has, and how old it is.
func (r *Reading) state() draw.Line {
	snap, count := r.end.snap, human.Count(r.Count())
	switch {
	case r.Busy && r.Count() > 0 && r.Depth > 0:
		return draw.Warning.Sprintf("reading… %s of %s", count, human.Count(max(r.Depth, r.Count())))
	case r.Busy && r.Count() > 0:
		return draw.Warning.Sprintf("reading… %s", count)
	case snap == nil:
		return nil
	}
	size, depth := draw.Dim.Of(count), snap.Depth-r.end.kept+r.Count()
	switch {
	case r.complete() && r.Scope.Several():
		size = draw.Dim.Sprintf("%s in %s", count, human.Plural(len(snap.Queues), "queue"))
	case r.complete():
	case r.Scope.Several():
		size = draw.Warning.Sprintf("only %s", count)
	case r.IsStream():
		size = draw.Warning.Sprintf("the first %s", count)
	default:
		size = draw.Warning.Sprintf("the first %s of %s", count, human.Count(depth))
	}
	return draw.Cat(size, draw.Dim.Of(" read "+r.UI.Age(snap.ReadAt).String()+" ago"))
}

// meanwhile says what the read that is going on does to the queue.
func (r *Reading) meanwhile() string {
	if r.rotated {
		return "Rotating: the messages move to the back, and are in order again at the end."
	}
	return "The messages stay where they are."
}

// waiting says why there are no messages to show, or returns nil.
func (r *Reading) waiting() []draw.Line {
	name, it := r.Name, "it"
	if r.Scope.Several() {
		name, it = "the dead-letter queues", "them"
	}
	switch {
	case r.Count() > 0:
		return nil
	case r.Busy && r.Depth > 0:
		return []draw.Line{draw.Plain.Sprintf("Reading %s…", name), nil,
			draw.Cat(draw.Bar(int64(r.Scanned), int64(r.Depth), 40, draw.Accent),
				draw.Dim.Sprintf("  %s of %s", human.Count(r.Scanned), human.Count(r.Depth))), nil,
			draw.Dim.Of(r.meanwhile() + " Esc stops."), draw.Dim.Of(r.notice)}
	case r.Busy:
		return []draw.Line{draw.Plain.Sprintf("Reading %s…", name), nil, draw.Dim.Of(r.notice)}
	case r.Liftable():
		return append(draw.ErrorLines(r.end.err), nil,
			draw.Cat(draw.Strong.Of("L"), draw.Plain.Of(" sets that policy, and reads the messages.")))
	case r.end.err != nil:
		return draw.ErrorLines(r.end.err)
	case r.end.kept > 0:
		return []draw.Line{
			draw.Good.Of("✓ Every message that was read has been dealt with."),
			draw.Dim.Sprintf("  ctrl+r reads %s again.", name),
		}
	case r.end.cut != nil || r.end.snap.Cut:
		return []draw.Line{draw.Plain.Of("No message was read."), draw.Dim.Of("ctrl+r tries again.")}
	}
	return []draw.Line{
		draw.Plain.Sprintf("%s had no ready messages %s ago.", name, r.UI.Age(r.end.snap.ReadAt)),
		draw.Dim.Sprintf("ctrl+r reads %s again.", it),
	}
}

// warnings are what the read did to the queues, and what it could not see. Some go on with next steps.
func (r *Reading) warnings() (all []string) {
	if r.end.snap == nil {
		return nil
	}
	if r.end.err != nil && r.Count() > 0 {
		all = append(all, r.end.err.Error())
	}
	if r.end.cut != nil {
		all = append(all, "partial: "+r.end.cut.Error())
	}
	return append(all, r.end.snap.Warnings...)
}

// remarks are the first warnings, which must leave room for the messages.
func (r *Reading) remarks() (lines []draw.Line) {
	const most = 2
	switch {
	case r.CanStop():
		return []draw.Line{draw.Dim.Of(r.meanwhile() + " " + r.notice)}
	case r.Rotatable():
		lines = append(lines, draw.Cat(draw.Strong.Of("R"),
			draw.Plain.Of(" reads the rest by rotating, which is a write.")))
	}
	warnings, more := r.warnings(), false
	for _, warning := range warnings[:min(len(warnings), most)] {
		first, _, goesOn := strings.Cut(warning, "\n")
		lines, more = append(lines, draw.Caution(first)), more || goesOn
	}
	if len(warnings) > most {
		return append([]draw.Line{draw.KeyHint("W", "shows all "+human.Plural(len(warnings), "warning"))}, lines...)
	} else if more {
		lines = append(lines, draw.Cat(draw.Gap(2), draw.KeyHint("W", "shows what to do")))
	}
	return lines
}

// HasWarnings reports whether ShowWarnings has any.
func (r *Reading) HasWarnings() bool { return len(r.warnings()) > 0 }

// ShowWarnings opens a page with every warning in full.
func (r *Reading) ShowWarnings() {
	var d draw.Document
	for _, warning := range r.warnings() {
		first, steps, _ := strings.Cut(warning, "\n")
		d.Add(draw.Caution(first))
		d.Add(draw.Plain.Lines(steps)...)
	}
	r.UI.Push(widget.NewPage("warnings", d))
}
