package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Run is what a journal says of one run.
type Run struct {
	Start
	End
	State   State           `json:"state"`
	Restore opt.Opt[string] `json:"restore"` // the command that puts back what is in the Backup
	Resume  opt.Opt[string] `json:"resume"`  // the command that finishes it, if it was cut short

	path string
}

func (r Run) name() string { return strings.TrimSuffix(filepath.Base(r.path), extension) }

// IsCutShort reports whether the run has yet to deal with some of its messages.
func (r Run) IsCutShort() bool {
	return r.Outcome == Unfinished || r.Outcome == Interrupted || r.CutShort
}

// List returns the recorded runs, newest first. A file that cannot be read
// hides no other: its error is returned beside the rest.
func List() ([]Run, error) { return Latest(math.MaxInt) }

// Latest is List for no more than so many runs.
func Latest(most int) ([]Run, error) {
	paths, err := files()
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(filepath.Base(b), filepath.Base(a)) })
	paths = paths[:min(len(paths), most)]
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
	// The lock is looked at first, or a run that ended in between would seem to have been killed.
	state := stateOf(strings.TrimSuffix(filepath.Base(path), extension))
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

	run := Run{Start: *first.Start, State: Ended, path: path}
	run.Options = first.Options
	if end := lastLine(file).End; end != nil {
		run.End = *end
	} else {
		run.End = replay(run.Start, dec)
	}
	if run.Outcome == Unfinished {
		run.State = state
	}
	if run.Backup != "" {
		run.Restore = opt.Some(run.restoreAnywhere(run.Backup))
	}
	if run.IsCutShort() && run.State != Running {
		run.Resume.Value = run.ResumeCommand()
		run.Resume.Known = run.Resume.Value != ""
	}
	return run, nil
}

// lastLine reads from the back, so that the list of runs costs no more for the ids that they keep. It returns the zero
// line for one that is cut short.
func lastLine(file *os.File) (last line) {
	info, err := file.Stat()
	if err != nil {
		return line{}
	}
	for size := int64(16 << 10); ; size *= 4 {
		tail := make([]byte, min(size, info.Size()))
		if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
			return line{}
		}
		begins := bytes.LastIndexByte(bytes.TrimSpace(tail), '\n') + 1
		if begins == 0 && size < info.Size() {
			continue
		}
		if json.Unmarshal(bytes.TrimSpace(tail)[begins:], &last) != nil {
			return line{}
		}
		return last
	}
}

// lines yields the rest of a journal, each line with the source that it tells of. It stops at a line that is cut short,
// whose messages were never sent.
func lines(start Start, dec *json.Decoder) iter.Seq2[Place, line] {
	return func(yield func(Place, line) bool) {
		source := Place{start.Source, start.Vhost}
		for {
			var l line
			if dec.Decode(&l) != nil {
				return
			}
			if l.From != nil {
				source = *l.From
			}
			if !yield(source, l) {
				return
			}
		}
	}
}

// sent is the nth message that a line announces.
func (l line) sent(source Place, nth int) Message {
	m := Message{ID: l.Sending[nth], Queue: source.Name, Vhost: source.Vhost}
	if nth < len(l.MessageIDs) {
		m.MessageID = l.MessageIDs[nth]
	}
	return m
}

// replay works out how far a run has come from the lines that it has written.
func replay(start Start, dec *json.Decoder) End {
	end := End{Outcome: Unfinished, InDoubtIDs: []string{}, Warnings: []string{}}
	type key struct {
		source Place
		id     string
	}
	open := map[key][]Message{} // Identical messages can share an id.
	for source, l := range lines(start, dec) {
		if l.End != nil {
			return *l.End
		}
		end.Backup = cmp.Or(l.Backup, end.Backup)
		end.Moved += len(l.Moved)
		for nth, id := range l.Sending {
			open[key{source, id}] = append(open[key{source, id}], l.sent(source, nth))
		}
		for _, id := range slices.Concat(l.Moved, l.Stayed) {
			if twins := open[key{source, id}]; len(twins) > 1 {
				open[key{source, id}] = twins[1:]
			} else {
				delete(open, key{source, id})
			}
		}
	}
	for _, twins := range open {
		end.InDoubtMessages = append(end.InDoubtMessages, twins...)
	}
	slices.SortFunc(end.InDoubtMessages, func(a, b Message) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Queue, b.Queue))
	})
	for _, m := range end.InDoubtMessages {
		end.InDoubtIDs = append(end.InDoubtIDs, m.ID)
	}
	end.InDoubt = len(end.InDoubtIDs)
	return end
}

// identify looks ids up in the lines that announced them, so that a run need keep no message_id in memory. An id that
// is not found there comes back alone.
func identify(path string, ids []string) (messages []Message) {
	if len(ids) == 0 {
		return nil
	}
	found := make(map[string]Message, len(ids))
	for _, id := range ids {
		found[id] = Message{ID: id}
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		dec := json.NewDecoder(file)
		first := line{Start: &Start{}}
		_ = dec.Decode(&first) // If it fails, so does the next.
		for source, l := range lines(*first.Start, dec) {
			for nth, id := range l.Sending {
				if _, wanted := found[id]; wanted {
					found[id] = l.sent(source, nth)
				}
			}
		}
	}
	for _, id := range ids {
		messages = append(messages, found[id])
	}
	return messages
}
