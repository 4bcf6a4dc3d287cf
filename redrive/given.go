package redrive

import (
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// undecided begins the move of a selected letter, with all that does not depend on the broker. It is called once for
// each letter of a source.
func (d *decider) undecided(l *letter.Letter, item *scan.Item) *move {
	m := &move{Move: planner.Move{Letter: l}, item: item}
	m.given.Warning = d.part.earlier.warning(l.ID)
	if d.claims != nil {
		m.given = d.claims.claim(l)
	}
	if program := d.part.plan.transform; program != nil {
		var err error
		switch m.given.Body, err = program.Apply(l); {
		case err != nil:
			m.given.Stay, m.transformed.Failed = "the transform fails on them: "+err.Error(), 1
		case m.given.Body == nil:
			m.transformed.Unchanged = 1
		default:
			m.transformed.Changed = 1
		}
	}
	return m
}

// transforms adds up what a transform does to the letters of a plan.
type transforms struct {
	view.Transformed
	diffs []string
}

// add counts a move. edited is the body that takes the place of its own, if one was edited by hand.
func (t *transforms) add(m *move, edited []byte) {
	const samples, linesOfEach, linesOfAnEdit = 3, 10, 200
	t.Add(m.transformed)
	if edited != nil {
		t.diffs = append([]string{"the edit:"}, prefixed("  ", view.BodyDiff(m.Letter, edited, linesOfAnEdit))...)
	} else if m.transformed.Changed > 0 && t.Changed <= samples {
		t.diffs = append(t.diffs, "the change to "+m.Letter.ID+":")
		t.diffs = append(t.diffs, prefixed("  ", view.BodyDiff(m.Letter, m.given.Body, linesOfEach))...)
	}
}

func transformLine(t view.Transformed) string {
	return fmt.Sprintf("transform: %s changed, %s unchanged, %s failed",
		human.Count(t.Changed), human.Count(t.Unchanged), human.Count(t.Failed))
}
