package inspect

import (
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// History returns the runs made from this machine, newest first. A journal that
// cannot be read hides no other: its error is returned beside the rest.
func History() ([]view.Run, error) { return journal.List() }

// FindRun returns one run, by its whole id or by the random letters that end it.
func FindRun(id string) (view.Run, error) { return journal.Read(id) }
