package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bolthole-dev/bolthole/internal/originals"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Pruning is the runs that are old enough to be removed.
type Pruning struct {
	Runs       []Stored
	Unfinished []Run // as old, and kept
}

// Stored is a run with its files.
type Stored struct {
	Run
	Files []string // the journal last, so that a removal which is cut short can be made again
	Bytes int64
}

// PlanPruning chooses, of the runs that List gave, those that were over before a time. Runs that resume one another
// go together, once the last has come to its end.
func PlanPruning(all []Run, before time.Time) (p Pruning) {
	last := map[string]Run{}
	chainOf := func(r Run) string { return cmp.Or(r.Resumes, undoChain(r), r.Run) }
	for _, r := range all {
		if _, newer := last[chainOf(r)]; !newer {
			last[chainOf(r)] = r
		}
	}
	needed := map[string]bool{} // by an undo that has not finished
	for _, r := range last {
		needed[r.Undoes] = r.IsCutShort()
	}
	for _, r := range all {
		switch end := last[chainOf(r)]; {
		case !cmp.Or(end.Ended, &end.Started).Before(before):
		case end.IsCutShort() || needed[r.Run] || r.State == Running:
			p.Unfinished = append(p.Unfinished, r)
		default:
			p.Runs = append(p.Runs, r.stored())
		}
	}
	return p
}

func undoChain(r Run) string {
	if r.Undoes == "" {
		return ""
	}
	return "undo " + r.Undoes
}

// stored looks for the files in the state folder, and never follows a path that the journal gives.
func (r Run) stored() Stored {
	s, name := Stored{Run: r}, r.name()
	for _, file := range [][2]string{
		{"backups", name + extension}, {"rescued", filepath.Base(cmp.Or(r.Backup, name))},
		{originals.Folder, originals.FileName(name)},
		{lockFolder, name + ".lock"}, {folder, name + extension},
	} {
		if path, err := state.Find(file[0], file[1]); err == nil {
			info, _ := os.Lstat(path)
			s.Files = append(s.Files, path)
			if info != nil {
				s.Bytes += info.Size()
			}
		}
	}
	return s
}

// Remove deletes the run's files.
func (s Stored) Remove() error {
	for _, path := range s.Files {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
