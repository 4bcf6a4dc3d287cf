package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Run is what a journal says of one run.
type Run struct {
	Start
	End
}

// List returns the recorded runs, newest first. A file that cannot be read
// hides no other: its error is returned beside the rest.
func List() ([]Run, error) {
	paths, err := files()
	runs, failures := []Run{}, []error{err}
	for _, path := range paths {
		if run, err := readFile(path); err != nil {
			failures = append(failures, err)
		} else {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return b.Started.Compare(a.Started) })
	return runs, errors.Join(failures...)
}

// Read returns one run, by its whole id or by the random letters that end it.
func Read(run string) (Run, error) {
	paths, err := files()
	for _, path := range paths {
		if name := filepath.Base(path); name == run+extension || strings.HasSuffix(name, "-"+run+extension) {
			return readFile(path)
		}
	}
	if err != nil {
		return Run{}, err
	}
	return Run{}, problem.New(problem.Failed, "there is no run %q in %s", run, state.Folders(folder)[0]).
		Then("List the runs: bolthole history")
}

func files() (paths []string, failed error) {
	for i, dir := range state.Folders(folder) {
		entries, err := os.ReadDir(dir)
		if i == 0 && !errors.Is(err, fs.ErrNotExist) {
			failed = err
		}
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), extension) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths, failed
}

func readFile(path string) (Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return Run{}, err
	}
	defer file.Close()
	dec := json.NewDecoder(file)
	var first line
	if err := dec.Decode(&first); first.Version > formatVersion {
		return Run{}, fmt.Errorf("%s is in format version %d; a newer bolthole reads it", path, first.Version)
	} else if err != nil || first.Start == nil {
		return Run{}, fmt.Errorf("%s is not a journal", path)
	}

	run := Run{Start: *first.Start, End: End{Outcome: Unfinished, InDoubtIDs: []string{}, Warnings: []string{}}}
	open := map[string]int{} // Identical messages share an id, so ids are counted.
	for {
		var l line
		if dec.Decode(&l) != nil {
			break // the end, or a line cut short before its messages were sent
		}
		if l.End != nil {
			run.End = *l.End
			return run, nil
		}
		run.Backup = cmp.Or(l.Backup, run.Backup)
		run.Moved += len(l.Moved)
		for _, id := range l.Sending {
			open[id]++
		}
		for _, id := range slices.Concat(l.Moved, l.Stayed) {
			open[id]--
			if open[id] <= 0 {
				delete(open, id)
			}
		}
	}
	for id, count := range open {
		run.InDoubtIDs = append(run.InDoubtIDs, slices.Repeat([]string{id}, count)...)
	}
	slices.Sort(run.InDoubtIDs)
	run.InDoubt = len(run.InDoubtIDs)
	return run, nil
}
