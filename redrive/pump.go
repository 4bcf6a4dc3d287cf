package redrive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// A chunk is what one line of the journal announces, and one sync of a backup covers.
const (
	chunkMessages = 256
	chunkBytes    = 8 << 20
)

// lookAhead makes the plan from the first messages, and keeps them for the run.
func (r *run) lookAhead(ctx context.Context) error {
	r.reader.Stride = max(r.reader.Stride, sampleMessages)
	err := r.fill(ctx, load{sampleMessages, sampleBytes}, true)
	r.setPace()
	p := r.plan
	p.report, p.notes = r.reader.Report(), r.notes
	p.report.Depth, p.report.Warnings = r.reader.Depth(), nil // they are not final yet
	if p.sample = !r.reader.Finished(); errors.Is(err, io.EOF) || errors.Is(err, hold.ErrBound) {
		err = nil
	}
	for _, m := range r.queue {
		p.add(m)
	}
	return err
}

// moveAll moves the selected messages, chunk by chunk.
func (r *run) moveAll(ctx context.Context) error {
	for {
		err := r.step(ctx)
		switch finished := errors.Is(err, io.EOF); {
		case finished, errors.Is(err, hold.ErrAckTimeout), err == nil && r.reader.HeldFor() > r.rounds.length:
			if err := r.pause(); err != nil || finished && !r.rounds.timedOut {
				return err
			}
		case err != nil:
			return err
		}
	}
}

// step returns io.EOF when nothing is left to send.
func (r *run) step(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), r.reader.Err()); err != nil {
		return err
	}
	if len(r.queue) == 0 {
		r.refresh(ctx)
		if err := r.read(ctx); len(r.queue) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if chunk := r.takeChunk(); len(chunk) > 0 {
		return r.send(ctx, chunk)
	} else if len(r.queue) > 0 {
		return r.waitFor(ctx, r.queue[0])
	}
	return nil
}

// read fills the empty queue. The scan bound ends a run only once acks can make no more room.
func (r *run) read(ctx context.Context) error {
	began := time.Now()
	defer func() { r.rounds.read(time.Since(began)) }()
	chunk := load{chunkMessages, chunkBytes}
	err := r.fill(ctx, chunk, false)
	if errors.Is(err, hold.ErrBound) && len(r.queue) == 0 {
		if err = r.flush(); err == nil {
			err = r.fill(ctx, chunk, false)
		}
	}
	if errors.Is(err, hold.ErrBound) {
		return io.EOF
	}
	return err
}

// fill decides on letters until the queue has so many or, unless it is to wait, none is at hand.
func (r *run) fill(ctx context.Context, most load, wait bool) error {
	defer func() { r.expected.Store(int64(r.reader.Expected())) }()
	for bytes := int64(0); int64(len(r.queue)) < most.count && bytes < most.bytes; {
		item, err := r.reader.Next(ctx, wait || len(r.queue) == 0)
		if item == nil {
			return err
		}
		if r.rounds.owes(item) {
			item.Ack()
			continue
		}
		m, err := r.decide(ctx, item.Letter)
		if err != nil {
			return err
		}
		m.item = item
		r.queue, bytes = append(r.queue, m), bytes+int64(len(item.Message.Body))
	}
	return nil
}

// takeChunk takes from the front of the queue what may be sent now.
func (r *run) takeChunk() (chunk []*move) {
	for bytes := 0; len(r.queue) > 0 && len(chunk) < chunkMessages && bytes < chunkBytes; {
		m := r.queue[0]
		if why := m.obstacle(); why != "" {
			r.keep(m, why)
		} else if !r.admit(m) {
			break
		} else {
			chunk, bytes = append(chunk, m), bytes+len(m.letter.Message.Body)
		}
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	return chunk
}

func (m *move) obstacle() string {
	if m.stay == "" {
		for _, t := range m.route.to {
			if why := t.closed.Load(); why != nil {
				return *why
			}
		}
	}
	return m.stay
}

func (r *run) keep(m *move, why string) {
	r.reader.Keep(m.item)
	r.ledger.stay(why)
}

// send records a chunk, saves what must be saved, and only then publishes.
func (r *run) send(ctx context.Context, chunk []*move) error {
	err := r.journalFailed(r.ledger.sending(chunk))
	if err == nil {
		err = r.save(chunk)
	}
	for ; err == nil && len(chunk) > 0; chunk = chunk[1:] {
		m := chunk[0]
		if r.req.Drop {
			r.settle(m, publish.Confirmed)
		} else if err = r.publisher.Send(ctx, m.copy, func(outcome publish.Outcome) { r.settle(m, outcome) }); err != nil {
			break
		}
	}
	if err != nil {
		r.ledger.withdrawn(chunk...)
	}
	return err
}

func (r *run) save(chunk []*move) error {
	var originals []message.Message
	for _, m := range chunk {
		if m.backup {
			originals = append(originals, m.letter.Message)
		}
	}
	if len(originals) == 0 {
		return nil
	}
	if err := r.openBackup(); err != nil {
		return problem.New(problem.Refused, "an error envelope must be saved before it is unwrapped, but %w", err)
	}
	first := r.backup.Path() == ""
	if err := r.backup.Save(originals); err != nil {
		return fmt.Errorf("stopped before removing anything unsaved: %w", err)
	} else if first {
		return r.journalFailed(r.ledger.journal.Backup(r.backup.Path()))
	}
	return nil
}

// settle acts on the outcome of a publish. It runs on the publisher's goroutine.
func (r *run) settle(m *move, outcome publish.Outcome) {
	to := m.route.to
	switch {
	case outcome == publish.Confirmed && r.source.Copies():
		r.ledger.copiedFrom(m)
	case outcome == publish.Confirmed:
		r.ledger.confirmed(m)
		m.item.Ack()
	case outcome == publish.Unroutable:
		why := "the broker routed them to no queue"
		if len(to) == 1 {
			why = to[0].name + " was deleted or unbound during the run"
			to[0].close(why)
		}
		r.ledger.withdrawn(m)
		r.keep(m, why)
	case outcome == publish.Rejected && len(to) == 1:
		why := to[0].name + " refused them, as a full queue does"
		to[0].close(why)
		r.ledger.withdrawn(m)
		r.keep(m, why)
	default: // of several queues, those that did not refuse it have it
		r.keep(m, "")
	}
}

// flush waits for the outcome of all that was sent.
func (r *run) flush() error {
	if r.publisher == nil {
		return nil
	}
	return r.publisher.Flush()
}
