package scan

import (
	"context"
	"io"
	"iter"
	"math"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// Item is a letter that a Reader has handed out.
type Item struct {
	*letter.Letter
	fingerprint message.Fingerprint
	hold        *hold.Hold // nil where reading only copies
	held        *hold.Held
}

// Ack removes the message from its queue; its ID later goes to Options.Removed.
// It may be called from any goroutine.
func (i *Item) Ack() { i.hold.Ack(i.held, i.ID) }

// feed is one pass over a Source. Its methods are those of a hold.Hold.
type feed interface {
	next(ctx context.Context, want int) (*Item, error)
	Depth() int
	Ready() bool
	Err() error
	Since() time.Time
	Release() (hold.Released, error)
}

// unknownDepth is the depth of a stream, whose reader knows where it ends.
const unknownDepth = math.MaxInt32

func (s *Source) feed(ctx context.Context, opts hold.Options) (feed, error) {
	if !s.Copies() {
		hold, err := hold.Open(ctx, s.client, s.Queue, opts)
		if err != nil {
			return nil, err
		}
		return heldFeed{hold, s}, nil
	}
	f := &copyFeed{depth: int(s.size.Or(broker.Some[int64](unknownDepth)).Value)}
	f.pull, f.stop = iter.Pull(func(yield func(*Item) bool) { f.err = s.copies(ctx, yield) })
	return f, nil
}

type heldFeed struct {
	*hold.Hold
	source *Source
}

func (f heldFeed) next(ctx context.Context, want int) (*Item, error) {
	held, err := f.Next(ctx, want)
	if err != nil {
		return nil, err
	}
	l := f.source.Parser.Parse(f.source.Name, held.Message)
	l.ReturnsLeft = held.ReturnsLeft
	return &Item{Letter: l, hold: f.Hold, held: held}, nil
}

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
func (f *copyFeed) Err() error       { return nil } // next returns it
func (f *copyFeed) Since() time.Time { return time.Time{} }

func (f *copyFeed) Release() (hold.Released, error) {
	f.stop()
	return hold.Released{}, nil
}
