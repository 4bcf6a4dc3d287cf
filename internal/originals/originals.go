// Package originals keeps what a run takes from each message in making its copy, so that undo can tell the copy from
// other messages and make the original again. The bodies that the copies still have are not kept.
package originals

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/s2"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/packed"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Folder is where the files are, in the state folder.
const Folder = "originals"

// A file is an S2 stream of the version's line and then the records, each after its length.
const versionLine = "bolthole originals 1\n"

// FileName is that of a run's file.
func FileName(run string) string { return run + ".s2" }

// Record tells of one copy.
type Record struct {
	Copy  uint64 // its Message.Likeness
	Vhost string
	To    []string // the queues that it was sent to

	Queue    string          // from which the original was removed; "" if a file or a stream still has it
	Original message.Message // its Body is nil if the copy has the same
}

// Writer keeps a run's file. After a failed write, every later one fails too.
type Writer struct {
	file    *os.File
	stream  *s2.Writer
	scratch []byte
}

// Create starts a run's file.
func Create(run string) (*Writer, error) {
	file, err := state.Create(Folder, FileName(run))
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, stream: s2.NewWriter(file, s2.WriterConcurrency(1), s2.WriterBlockSize(256<<10))}
	_, _ = io.WriteString(w.stream, versionLine) // It is only buffered.
	return w, nil
}

// Write returns once the records would survive the death of the process.
func (w *Writer) Write(records []*Record) error {
	var length [binary.MaxVarintLen64]byte
	for _, r := range records {
		buf := packed.AppendText(packed.AppendNumber(w.scratch[:0], int64(r.Copy)), r.Vhost)
		buf = packed.AppendNumber(buf, int64(len(r.To)))
		for _, queue := range r.To {
			buf = packed.AppendText(buf, queue)
		}
		buf = packed.AppendEnvelope(packed.AppendText(buf, r.Queue), &r.Original)
		w.scratch = packed.AppendFlag(buf, r.Original.Body != nil)
		size := binary.PutUvarint(length[:], uint64(len(w.scratch)+len(r.Original.Body)))
		for _, part := range [...][]byte{length[:size], w.scratch, r.Original.Body} {
			if _, err := w.stream.Write(part); err != nil {
				return err
			}
		}
	}
	return w.stream.Flush()
}

// Close does nothing for a nil Writer.
func (w *Writer) Close() {
	if w != nil {
		_ = w.file.Sync()
		_ = w.file.Close()
	}
}

// Read visits a run's records. A last one that is cut short is of a copy that was never sent, and is passed over. The
// error wraps fs.ErrNotExist if the run has no file.
func Read(run string, visit func(Record) error) error {
	path, err := state.Find(Folder, FileName(run))
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(s2.NewReader(file))
	if line, _ := in.ReadSlice('\n'); string(line) != versionLine {
		return fmt.Errorf("%s is damaged, or a newer bolthole wrote it", path)
	}
	for {
		r, err := readRecord(in)
		switch {
		case errors.Is(err, io.EOF), err != nil && atEnd(file):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := visit(r); err != nil {
			return err
		}
	}
}

func atEnd(file *os.File) bool {
	_, err := file.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

func readRecord(in *bufio.Reader) (r Record, err error) {
	const largest = 1 << 30 // twice the largest message that RabbitMQ can be set to take
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return r, err
	} else if size > largest {
		return r, packed.ErrDamaged
	}
	d := packed.Decoder{Rest: make([]byte, size)}
	if _, err := io.ReadFull(in, d.Rest); err != nil {
		return r, err
	}
	r.Copy, r.Vhost = uint64(d.Number()), d.Text()
	for range d.Count() {
		r.To = append(r.To, d.Text())
	}
	r.Queue, r.Original = d.Text(), d.Envelope()
	if d.Flag() {
		r.Original.Body = d.Rest
	}
	return r, d.Err
}
