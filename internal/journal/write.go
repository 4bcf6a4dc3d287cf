package journal

import (
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/state"
)

// Writer keeps one run's journal. It is safe for concurrent use, and a nil
// Writer keeps nothing. After a failed write, every later one fails too.
type Writer struct {
	mu     sync.Mutex
	file   *os.File
	first  line
	err    error
	unlock func()
}

// Begin starts a journal.
func Begin(start Start) (*Writer, error) {
	unlock := lockRun(start.Run) // It comes first, so that no reader finds the journal without it.
	file, err := state.Create(folder, start.Run+extension)
	if err != nil {
		unlock()
		return nil, err
	}
	w := &Writer{file: file, first: line{Version: formatVersion, Start: &start, Options: start.Options}, unlock: unlock}
	if err = w.write(w.first); err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		unlock()
		return nil, err
	}
	return w, nil
}

// From records that a run with several sources turns to one. All that it took from the last must be recorded.
func (w *Writer) From(source Place) error { return w.write(line{From: &source}) }

// Sending records messages that are about to be published or dropped, each with its message_id.
func (w *Writer) Sending(ids, messageIDs []string) error {
	if !slices.ContainsFunc(messageIDs, func(id string) bool { return id != "" }) {
		messageIDs = nil
	}
	return w.write(line{Sending: ids, MessageIDs: messageIDs})
}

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

// Finish records the end. Unless the run keeps its lists of ids, it then rewrites the file without them. It does so too
// if the end could not be written, since that frees the room for it.
func (w *Writer) Finish(end End) error {
	if w == nil {
		return nil
	}
	defer w.unlock()
	ended := time.Now().UTC()
	end.Ended, end.InDoubt = &ended, len(end.InDoubtIDs)
	end.InDoubtIDs, end.Warnings = append([]string{}, end.InDoubtIDs...), append([]string{}, end.Warnings...)
	end.InDoubtMessages = identify(w.file.Name(), end.InDoubtIDs)
	failed := w.write(line{End: &end})
	_ = w.file.Sync()
	_ = w.file.Close()
	if failed == nil && w.first.Start.KeepsIDs || w.compact(end) == nil {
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
