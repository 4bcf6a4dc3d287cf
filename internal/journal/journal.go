// Package journal records who moved what, when and why. A run's file is JSON
// Lines, written ahead of each publish, so that even a killed run can name the
// messages it left in doubt. It holds no bodies and no passwords.
package journal

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/state"
)

const (
	formatVersion = 1
	folder        = "runs"
	extension     = ".jsonl"
)

// Start is what is known when a run begins.
type Start struct {
	Run        string    `json:"run"`
	Action     string    `json:"action"`
	Started    time.Time `json:"started"`
	User       string    `json:"user"`
	Host       string    `json:"host"`
	BrokerUser string    `json:"broker_user"`
	Broker     string    `json:"broker"`
	Context    string    `json:"context"`
	Vhost      string    `json:"vhost"`
	Source     string    `json:"source"` // a queue, or the file of an import
	Selection  string    `json:"selection"`
	Target     string    `json:"target"`
	Reason     string    `json:"reason"`

	Policy *PolicyChange `json:"policy,omitempty"` // of a run that sets one
}

// PolicyChange is a policy that a run sets, and the one that applied to the queue before.
type PolicyChange struct {
	Name                string         `json:"name"`
	Definition          map[string]any `json:"definition"`
	Displaced           string         `json:"displaced"`
	DisplacedDefinition map[string]any `json:"displaced_definition"`
}

// Lines are the change in words.
func (p PolicyChange) Lines() []string {
	named := func(name string, definition map[string]any) string {
		text, _ := json.Marshal(definition) // it came from JSON
		return name + " " + string(text)
	}
	if p.Displaced == "" {
		return []string{named(p.Name, p.Definition), "where none applied"}
	}
	return []string{named(p.Name, p.Definition), "in place of " + named(p.Displaced, p.DisplacedDefinition)}
}

// Outcome says how a run ended.
type Outcome string

// The outcomes. A run that is Unfinished was killed, or is still going.
const (
	Done        Outcome = "done"
	Partial     Outcome = "partial"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Unfinished  Outcome = "unfinished"
)

// End is what is known when a run is over. For an unfinished run it is worked
// out from the file, and what cannot be is nil.
type End struct {
	Outcome    Outcome    `json:"outcome"`
	Ended      *time.Time `json:"ended"`
	Scanned    *int       `json:"scanned"`
	Matched    *int       `json:"matched"`
	Moved      int        `json:"moved"`
	Kept       *int       `json:"kept"`
	InDoubt    int        `json:"in_doubt"`
	InDoubtIDs []string   `json:"in_doubt_ids"`
	Backup     string     `json:"backup,omitempty"`
	Error      string     `json:"error,omitempty"`
	Warnings   []string   `json:"warnings"`

	Effects effect.List `json:"effects,omitempty"` // each is also in Warnings, in words
}

// line is one line of a journal. It has exactly one of these fields, except that the first line has Version too.
type line struct {
	Version int      `json:"version,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Backup  string   `json:"backup,omitempty"`
	Sending []string `json:"sending,omitempty"`
	Moved   []string `json:"moved,omitempty"`
	Stayed  []string `json:"stayed,omitempty"`
	End     *End     `json:"end,omitempty"`
}

// Writer keeps one run's journal. It is safe for concurrent use, and a nil
// Writer keeps nothing. After a failed write, every later one fails too.
type Writer struct {
	mu    sync.Mutex
	file  *os.File
	first line
	err   error
}

// Begin starts a journal.
func Begin(start Start) (*Writer, error) {
	file, err := state.Create(folder, start.Run+extension)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, first: line{Version: formatVersion, Start: &start}}
	if err = w.write(w.first); err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		return nil, err
	}
	return w, nil
}

// Sending records messages that are about to be published or dropped.
func (w *Writer) Sending(ids []string) error { return w.write(line{Sending: ids}) }

// Moved records messages that have left their source for good.
func (w *Writer) Moved(ids []string) error { return w.write(line{Moved: ids}) }

// Stayed records messages that Sending announced, and that are known to have reached no queue.
func (w *Writer) Stayed(ids []string) error { return w.write(line{Stayed: ids}) }

// Backup records the file that holds the run's backup.
func (w *Writer) Backup(path string) error { return w.write(line{Backup: path}) }

func (w *Writer) write(l line) error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = json.NewEncoder(w.file).Encode(l)
	}
	return w.err
}

// Finish records the end, and then rewrites the file without the lists of ids, which only an unfinished run needs.
func (w *Writer) Finish(end End) error {
	if w == nil {
		return nil
	}
	ended := time.Now().UTC()
	end.Ended, end.InDoubt = &ended, len(end.InDoubtIDs)
	end.InDoubtIDs, end.Warnings = append([]string{}, end.InDoubtIDs...), append([]string{}, end.Warnings...)
	failed := w.write(line{End: &end})
	_ = w.file.Sync()
	_ = w.file.Close()
	if w.compact(end) == nil {
		return nil
	}
	return failed
}

func (w *Writer) compact(end End) error {
	short, err := os.OpenFile(w.file.Name()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(short.Name())
	defer short.Close()
	for _, l := range []line{w.first, {End: &end}} {
		if err := json.NewEncoder(short).Encode(l); err != nil {
			return err
		}
	}
	if err := short.Sync(); err != nil {
		return err
	}
	_ = short.Close() // Windows cannot rename an open file.
	return os.Rename(short.Name(), w.file.Name())
}
