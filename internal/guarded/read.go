// Package guarded is the one way to read a queue. It waits its turn, gathers
// the facts, and asks package guard before the first delivery. It keeps a record
// of the returns that reads use, renews or rescues messages that run short of
// them, and says in Effects all that it did to the queue.
package guarded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Options say how a queue is read.
type Options struct {
	hold.Options
	Force     bool // read where the guard refuses
	LiftLimit bool // first take the queue's delivery limit away
	Rotate    bool // go on past what a classic queue can hold, by moving what stays to its back
	Removes   bool // messages will be acked
	// Patient waits, up to the timeout, until nobody else holds a message and none is delayed.
	Patient bool
	// Notice, if not nil, is told of a wait or a risk before it begins.
	Notice func(text string)
}

// Message is a message that a Read holds.
type Message struct {
	*hold.Held
	// ReturnsLeft is how often it can still go back to its queue after this
	// read. It is unknown where there is no delivery limit.
	ReturnsLeft opt.Opt[int64]

	read   *Read
	spent  int64
	cost   framework.ReturnCost
	short  bool // it should be renewed, if it can be
	saved  int  // its line in the rescue file, from 1; 0 if it has none
	passed atomic.Bool
}

// Pass says that the caller has done with a message, and leaves it in its queue. It may be called from any goroutine.
func (m *Message) Pass() { m.passed.Store(true) }

// Read is one pass over a queue. Message.Ack may be called from any goroutine;
// the methods of Read from one.
type Read struct {
	client  *broker.Client
	opts    Options
	hold    *hold.Hold
	effects *Effects

	readerLock  readerLock
	atStart     hold.Counts
	facts       guard.Facts
	verdict     guard.Verdict
	record      *record // nil where none is kept
	rescue      *rescue // nil until a message is at risk
	memory      memoryWatch
	interrupted func() bool

	seam       *Seam // nil unless a rotation was cut short
	rotates    bool
	overtaking bool     // a message has a priority with which its copy would overtake others
	renewal    *renewal // nil unless one has begun and not ended
	obstacle   string   // why some message could not be renewed

	ahead        []*Message // taken, and not yet handed out
	stopped      error      // why no more may be taken
	taken        int
	acked        atomic.Int64
	copied       int        // copies that were published in place of taken messages
	atEnd        bool       // the read has passed every message that anyone had been delivered before
	watched      []*Message // messages that may need renewal or rescue, in order; some may be acked
	watchedBytes int64

	mu    sync.Mutex
	spent map[int64]int // the number of held messages, by how many returns they have used
	// costs is the number of held messages, by what a return costs them with their consumer.
	costs map[framework.ReturnCost]int
}

// Open begins a read, or refuses it. What it does to the queue is added to
// effects, whatever the error. Release must follow.
func Open(ctx context.Context, c *broker.Client, queue string, opts Options, effects *Effects) (*Read, error) {
	if opts.Removes || opts.Rotate {
		if err := c.MayChange(); err != nil {
			return nil, err
		}
	}
	effects.Queue, effects.vhost = queue, c.Vhost()
	renewed := effects.Renewed
	r, err := open(ctx, c, queue, opts, effects)
	if _, refused := errors.AsType[*Refusal](err); refused && effects.Renewed > renewed && len(effects.Reordered) == 0 {
		// The refused read renewed the messages that were short of returns, so a second one may be allowed.
		return open(ctx, c, queue, opts, effects)
	}
	return r, err
}

func open(ctx context.Context, c *broker.Client, queue string, opts Options, effects *Effects) (*Read, error) {
	h, err := hold.Open(ctx, c, opts.Options)
	if err != nil {
		return nil, err
	}
	r := &Read{
		client: c, opts: opts, hold: h, effects: effects, interrupted: func() bool { return ctx.Err() != nil },
		spent: map[int64]int{}, costs: map[framework.ReturnCost]int{},
	}
	if err := r.begin(ctx, queue); err != nil {
		// A Break explains the failure better than err does. Any other failure of the Hold is in err already.
		released := r.Release()
		if _, broken := errors.AsType[*hold.Break](released); broken {
			return nil, released
		}
		return nil, err
	}
	return r, nil
}

func (r *Read) notice(format string, args ...any) {
	if r.opts.Notice != nil {
		r.opts.Notice(fmt.Sprintf(format, args...))
	}
}

func (r *Read) name() string { return r.facts.Queue.Name }

// Depth is how many messages were ready at the start.
func (r *Read) Depth() int { return r.hold.Depth() }

// Ready reports whether Next has a message at hand.
func (r *Read) Ready() bool { return len(r.ahead) > 0 || r.hold.Ready() }

// Since is when the message held longest was taken; it is zero when none is held.
func (r *Read) Since() time.Time { return r.hold.Since() }

// Err is the first failure of the connection, if there was one.
func (r *Read) Err() error { return r.hold.Err() }

// Next returns the next message, io.EOF if the queue has no more, or
// a *Bound. want is the most that the caller may still take.
func (r *Read) Next(ctx context.Context, want int) (*Message, error) {
	r.renewPassed(false)
	if len(r.ahead) > 0 {
		m := r.ahead[0]
		r.ahead[0], r.ahead = nil, r.ahead[1:]
		return m, nil
	}
	// The guard is not asked about an empty queue, so messages that have arrived since must not be read.
	if r.Depth() == 0 {
		return nil, io.EOF
	}
	if r.stopped != nil {
		return nil, r.stopped
	}
	if r.rescue != nil {
		want = min(want, rescueWindow)
		if err := r.rescue.syncIf(!r.hold.Ready()); err != nil {
			return nil, err
		}
	}
	held, err := r.nextHeld(ctx, want)
	if errors.Is(err, hold.ErrBound) && r.renewPassed(true) {
		return r.Next(ctx, want)
	}
	if errors.Is(err, io.EOF) {
		r.noteQueueRanOut()
	} else if errors.Is(err, hold.ErrBound) {
		return nil, r.explainBound(err)
	}
	if err != nil {
		return nil, err
	}
	return r.noteDelivery(held), nil
}

func (r *Read) nextHeld(ctx context.Context, want int) (*hold.Held, error) {
	if r.watchesTooMuch() {
		return nil, errWatchingTooMuch
	}
	return r.hold.Next(ctx, want)
}

// noteDelivery accounts for a delivery. Every one passes through here, whether or not the caller sees it.
func (r *Read) noteDelivery(held *hold.Held) *Message {
	v := r.verdict
	spent, doubtful := v.Spent(held.Message, held.Redelivered)
	m := &Message{Held: held, ReturnsLeft: v.Left(spent), read: r, spent: spent, short: doubtful || v.Short(spent)}
	m.cost = r.costOfReturn(held)
	r.taken++
	r.overtaking = r.overtaking || guard.Overtakes(held.Message, r.facts)
	r.effects.OwnTTLs = r.effects.OwnTTLs || held.Expiration != ""
	r.atEnd = !held.Redelivered || r.taken >= r.Depth()
	// Without a limit the count is kept all the same, since one may be set later.
	r.mu.Lock()
	r.spent[spent]++
	r.costs[m.cost]++
	r.mu.Unlock()
	r.record.raiseSpent(spent + v.CrashCost)

	if v.AtRisk(m.spent) {
		r.save(m)
		if !v.Renews && !r.forced() && r.stopped == nil {
			r.stopped = r.refusal(guard.Verdict{Reason: fmt.Sprintf(
				"other readers have left message %s at its delivery limit of %d, and it cannot be renewed",
				human.Count(held.Position), v.Limit.Value)}).
				Then("Lift the limit with --lift-limit, or go on past it with --force.")
		}
	}
	// A copy goes to the back, so the order is kept only if every message behind a renewed one is renewed too.
	if v.AtRisk(m.spent) || r.rotates || v.Renews && (len(r.watched) > 0 || r.renewal != nil || m.short) {
		r.watched, r.watchedBytes = append(r.watched, m), r.watchedBytes+m.Bytes()
		if len(r.watched) > 2*r.hold.Holding()+renewalWindow {
			r.forgetAcked()
		}
	}
	return m
}

// take is noteDelivery for a message that the caller never sees.
func (r *Read) take(held *hold.Held) { r.noteDelivery(held) }

// takeAhead is noteDelivery for a message that Next will hand out.
func (r *Read) takeAhead(held *hold.Held) { r.ahead = append(r.ahead, r.noteDelivery(held)) }

func (r *Read) forgetAcked() {
	r.watched = slices.DeleteFunc(r.watched, func(m *Message) bool { return r.hold.Acked(m.Held) })
	r.watchedBytes = sizeOf(r.watched)
}

func sizeOf(messages []*Message) (bytes int64) {
	for _, m := range messages {
		bytes += m.Bytes()
	}
	return bytes
}

// forced reports whether the read goes on against the guard's verdict.
func (r *Read) forced() bool { return r.opts.Force && r.verdict.Action == guard.Refuse }

// Ack removes the message from its queue. Its id goes to the receipt once the broker has taken the ack.
func (m *Message) Ack(id string, receipt hold.Receipt) {
	r := m.read
	r.mu.Lock()
	r.spent[m.spent]--
	r.costs[m.cost]--
	r.mu.Unlock()
	r.acked.Add(1)
	r.hold.Ack(m.Held, id, receipt)
}
