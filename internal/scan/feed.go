package scan

import (
	"context"
	"io"
	"iter"
	"math"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Item is a letter that a Reader has handed out.
type Item struct {
	*letter.Letter
	fingerprint message.Fingerprint
	held        *guarded.Message // nil for a stream or a file
}

// Ack removes the message from its queue. The id goes to the receipt once the
// broker has taken the ack. It may be called from any goroutine.
func (i *Item) Ack(id string, receipt hold.Receipt) { i.held.Ack(id, receipt) }

// pass says that the message stays in its queue, and that nothing more will be done with it in this round.
func (i *Item) pass() {
	if i.held != nil {
		i.held.Pass()
	}
}

// feed is one pass over a Source. It has the methods of a guarded.Read, so that queues, streams and files are scanned
// alike.
type feed interface {
	next(ctx context.Context, want int) (*Item, error)
	Depth() int
	Ready() bool
	Rotates() bool
	Err() error
	Since() time.Time
	Release() error
}

// unknownDepth stands for the depth of a stream, which is not known until its reader reaches the end.
const unknownDepth = math.MaxInt32

func (s *Source) feed(ctx context.Context, opts guarded.Options, effects *guarded.Effects) (feed, error) {
	if !s.Copies() {
		read, err := guarded.Open(ctx, s.client, s.Name, opts, effects)
		if err != nil {
			return nil, err
		}
		return heldFeed{read, s}, nil
	}
	f := &copyFeed{depth: int(s.size.Or(opt.Some[int64](unknownDepth)).Value)}
	f.pull, f.stop = iter.Pull(func(yield func(*Item) bool) { f.err = s.copies(ctx, yield) })
	return f, nil
}

// heldFeed reads a queue, whose messages are held unacked.
type heldFeed struct {
	*guarded.Read
	source *Source
}

func (f heldFeed) next(ctx context.Context, want int) (*Item, error) {
	held, err := f.Next(ctx, want)
	if err != nil {
		return nil, err
	}
	l := f.source.Parser.Parse(f.source.Name, held.Message)
	l.ReturnsLeft = held.ReturnsLeft
	return &Item{Letter: l, held: held}, nil
}

// copyFeed reads a stream or a file, which keeps its messages.
type copyFeed struct {
	pull  func() (*Item, bool)
	stop  func()
	depth int
	err   error
}

func (f *copyFeed) next(context.Context, int) (*Item, error) {
	if item, ok := f.pull(); ok {
		return item, nil
	} else if f.err != nil {
		return nil, f.err
	}
	return nil, io.EOF
}

func (f *copyFeed) Depth() int       { return f.depth }
func (f *copyFeed) Ready() bool      { return true }
func (f *copyFeed) Rotates() bool    { return false }
func (f *copyFeed) Err() error       { return nil } // next returns it
func (f *copyFeed) Since() time.Time { return time.Time{} }

func (f *copyFeed) Release() error {
	f.stop()
	return nil
}
