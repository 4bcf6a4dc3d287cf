package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// History returns the runs made from this machine, newest first. A journal that
// cannot be read hides no other: its error is returned beside the rest.
func History() ([]view.Run, error) { return journal.List() }

// HistorySince is History for the runs that were going at a time, or began after it.
func HistorySince(since time.Time) ([]view.Run, error) {
	runs, err := History()
	return slices.DeleteFunc(runs, func(r view.Run) bool {
		return r.State != journal.Running && cmp.Or(r.Ended, &r.Started).Before(since)
	}), err
}

// FindRun returns one run, by its whole id or by the random letters that end it.
func FindRun(id string) (view.Run, error) { return journal.Read(id) }
