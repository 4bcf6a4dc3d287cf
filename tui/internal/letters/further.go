package letters

import (
	"fmt"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// This file has the ways to go on from a read that was partial or refused.

// Partial reports whether only a glance was taken, and there is more.
func (r *Reading) Partial() bool { return r.Req.Limit > 0 && r.end.snap != nil && !r.complete() }

func (r *Reading) ReadAll() {
	r.Req.Limit = 0
	r.Reread()
}

// Rotatable reports whether a rotation would reach messages that holding could not.
func (r *Reading) Rotatable() bool {
	return r.end.snap != nil && r.end.snap.Rotatable && r.end.cut == nil && !r.Client.ReadOnly()
}

// AskRotate reads again by rotating. That is a write, so it is asked for each time.
func (r *Reading) AskRotate() {
	const word = "rotate"
	queue := r.Name
	if r.Scope.Several() {
		queue = "each queue that is too deep"
	}
	r.UI.Ask(&widget.Prompt{
		Label: "Type " + word + " to go ahead:",
		Hint: "This is a write. To read on, it moves every message of " + queue + " to the back: a copy is " +
			"published, and the original removed. A whole pass keeps their order; one that is stopped leaves it " +
			"shifted. A redrive or a drop from this reading rotates again.",
		Submit: func(text string) error {
			if text != word {
				return problem.New(problem.Usage, "nothing was moved: type %s, or press esc", word)
			}
			r.readWith(func(req *inspect.Request) { req.Rotate = true })
			return nil
		},
	}, "")
}

func (r *Reading) AskStart() {
	r.UI.Ask(&widget.Prompt{Label: "Read from:", Hint: "first, last, an offset, a time, or a duration such as 90m",
		Submit: func(text string) error {
			err := scan.CheckStart(text)
			if err == nil {
				r.Req.From = text
				r.Reread()
			}
			return err
		}}, r.Req.From)
}

func (r *Reading) Refused() bool {
	return r.end.snap == nil && !r.Req.Force && !r.Scope.Several() && problem.KindOf(r.end.err) == problem.Refused
}

func (r *Reading) Liftable() bool {
	_, liftable := guarded.Liftable(r.end.err)
	return liftable && r.Refused()
}

func (r *Reading) LiftLimit() { r.readWith(func(req *inspect.Request) { req.LiftLimit = true }) }

func (r *Reading) AskForce() {
	r.UI.Ask(&widget.Prompt{
		Label: "Type the queue's name to read it anyway:",
		Hint: fmt.Sprintf("It may delete messages. They go to a rescue file; a crash can lose %d.",
			guarded.MostUnsaved),
		Submit: func(text string) error {
			if text != strings.TrimSpace(r.Name) {
				return problem.New(problem.Usage, "that is not the name of %s", r.Name)
			}
			r.Req.Force = true
			r.Reread()
			return nil
		},
	}, "")
}
