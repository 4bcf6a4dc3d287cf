package state

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Backup is a file of messages in the export format.
type Backup struct {
	// Queue is recorded with each message that is saved. So is Vhost, in a file that holds those of several queues.
	Queue, Vhost string

	file   *os.File
	synced int64
}

// CreateBackup starts a file for messages from a queue.
func CreateBackup(kind, id, queue string) (*Backup, error) {
	file, err := Create(kind, id+".jsonl")
	if err != nil {
		return nil, err
	}
	return &Backup{file: file, Queue: queue}, nil
}

// Path is where the file is, or "" while it holds nothing.
func (b *Backup) Path() string {
	if b == nil || b.synced == 0 {
		return ""
	}
	return b.file.Name()
}

// Save returns once the messages are on disk. If it fails, the file holds what it held before.
func (b *Backup) Save(messages []message.Message) error {
	end, err := b.write(messages)
	if err != nil {
		_ = b.file.Truncate(b.synced)
		_, _ = b.file.Seek(b.synced, io.SeekStart)
		return fmt.Errorf("save messages: %w", err)
	}
	b.synced = end
	return nil
}

func (b *Backup) write(messages []message.Message) (end int64, err error) {
	buffer := bufio.NewWriterSize(b.file, 1<<20)
	w := message.NewWriter(buffer)
	w.Queue, w.Vhost = b.Queue, b.Vhost
	for _, m := range messages {
		if err := w.Write(m); err != nil {
			return 0, err
		}
	}
	if err := buffer.Flush(); err != nil {
		return 0, err
	}
	if err := b.file.Sync(); err != nil {
		return 0, err
	}
	return b.file.Seek(0, io.SeekCurrent)
}

// Close closes the file, and removes it if it holds nothing.
func (b *Backup) Close() {
	if b == nil {
		return
	}
	_ = b.file.Close()
	if b.synced == 0 {
		_ = os.Remove(b.file.Name())
	}
}

// Keep closes the file, leaving in it only the messages for whose position, counted from 1, keep returns true. If that
// fails, the file still holds them all.
func (b *Backup) Keep(keep func(place int) bool) error {
	all, err := os.Open(b.file.Name())
	if err != nil {
		return err
	}
	defer all.Close()
	kept, err := os.OpenFile(b.file.Name()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(kept.Name())
	lines, out := bufio.NewReader(all), bufio.NewWriter(kept)
	for place := 1; err == nil; place++ {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if err == nil && keep(place) {
			_, err = out.Write(line)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	// Both files are closed first, because Windows cannot rename an open one.
	if err := errors.Join(err, out.Flush(), kept.Sync(), kept.Close(), all.Close(), b.file.Close()); err != nil {
		return err
	}
	return os.Rename(kept.Name(), b.file.Name())
}

// Discard closes the file and removes it.
func (b *Backup) Discard() {
	b.synced = 0
	b.Close()
}
