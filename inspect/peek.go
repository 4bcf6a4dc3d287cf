package inspect

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// Request says which messages are meant.
type Request = scan.Request

// Scope says which queues are meant: those that are named, or every dead-letter queue.
type Scope = scan.Scope

// ParseFilter compiles a condition for Request.Filter, written as --filter takes it.
func ParseFilter(condition string) (*letter.Filter, error) { return letter.NewFilter(condition) }

// Snapshot is the selected messages of a queue, as they were at one moment.
type Snapshot struct {
	scan.Report
	Queue   mgmt.Queue      // zero where the scope is several queues
	Queues  []scan.Coverage // how much of each queue was read
	Letters []*letter.Letter
	ReadAt  time.Time
}

// Each calls visit for every selected message in the queues of a scope, which takes
// the place of the request's Queue. It keeps no message, so its Snapshot has no Letters.
// Messages are held while visit runs, so it must not wait for a person or a pipe; an
// error from it ends the read.
//
// Limit and IDs apply to the whole, and the scan bounds to each queue. Among several
// queues, one that cannot be read is no error: Queues gives its reason, and Cut is set.
// Once it has begun to read, Each returns a Snapshot even with an error.
func Each(
	ctx context.Context, c *Client, scope Scope, req Request, visit func(*letter.Letter) error,
) (*Snapshot, error) {
	resolved, err := scope.Resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	pass, err := resolved.Each(ctx, req, visit)
	if pass == nil {
		return nil, err
	}
	snapshot := &Snapshot{Report: pass.Report, Queues: pass.Queues, ReadAt: time.Now()}
	if !resolved.Scope.Several() {
		snapshot.Queue = pass.Queues[0].Queue
	}
	return snapshot, err
}

// Peek reads the selected messages of the request's queue, and keeps them in Letters:
// at most 100,000 or 256 MiB, unless Scan or ScanBytes says otherwise. Once it has begun
// to read, it returns a Snapshot even with an error: its warnings say what became of the queue.
func Peek(ctx context.Context, c *Client, req Request) (*Snapshot, error) {
	return keep(ctx, c, req, nil)
}

// keep is Peek. If passOn is not nil, it takes the letters of a stream, and those are not kept.
func keep(ctx context.Context, c *Client, req Request, passOn func(*letter.Letter) error) (*Snapshot, error) {
	var letters []*letter.Letter
	count, bytes := cmp.Or(req.Scan, scan.DefaultScan), cmp.Or(req.ScanBytes, scan.DefaultScanBytes)
	snapshot, err := Each(ctx, c, Scope{Queues: []string{req.Queue}}, req, func(l *letter.Letter) error {
		if passOn != nil && l.Offset.Known {
			return passOn(l)
		}
		letters, bytes = append(letters, l), bytes-l.Message.Size()
		if len(letters) >= count || bytes <= 0 {
			return scan.ErrFull
		}
		return nil
	})
	if snapshot != nil {
		snapshot.Letters = letters
	}
	return snapshot, err
}

// Export writes the selected messages as lossless JSON Lines. A queue is read as by
// Peek, and gets its messages back before the first is written, so a slow reader of w
// holds none. A stream is written as it is read, and so has no scan bound.
func Export(ctx context.Context, c *Client, req Request, w io.Writer) (*Snapshot, error) {
	buffer := bufio.NewWriter(w)
	snapshot, err := keep(ctx, c, req, func(l *letter.Letter) error { return writeLetter(buffer, l) })
	if failed := buffer.Flush(); failed != nil { // the buffer keeps its first error
		return nil, failed
	}
	if err == nil {
		err = WriteLetters(w, snapshot.Letters)
	}
	return snapshot, err
}

// WriteLetters writes letters in the export format.
func WriteLetters(w io.Writer, letters []*letter.Letter) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	for _, l := range letters {
		if err := writeLetter(buffer, l); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func writeLetter(w io.Writer, l *letter.Letter) error {
	lines := message.NewWriter(w)
	lines.Queue = l.Queue
	return lines.WriteWithID(l.ID, l.Message)
}
