package redrive

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/transfer"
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
	chunk := load{transfer.ChunkMessages, transfer.ChunkBytes}
	err := r.fill(ctx, chunk, false)
	if errors.Is(err, hold.ErrBound) && len(r.queue) == 0 {
		if err = r.transfer.Flush(); err == nil {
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
			item.Ack(item.ID, r.transfer)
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
	for bytes := 0; len(r.queue) > 0 && len(chunk) < transfer.ChunkMessages && bytes < transfer.ChunkBytes; {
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
	r.stays.add(why)
}

func (r *run) send(ctx context.Context, chunk []*move) error {
	moves := make([]*transfer.Move, len(chunk))
	for i, m := range chunk {
		moves[i] = &transfer.Move{ID: m.letter.ID, Forks: len(m.route.to) != 1}
		moves[i].Settled = func(outcome publish.Outcome) { r.settled(m, outcome) }
		if !r.req.Drop {
			moves[i].Copy = &m.copy
		}
		if m.backup {
			moves[i].Backup = &m.letter.Message
		}
		if !r.source.Copies() {
			moves[i].Original = m.item
		}
	}
	return r.transfer.Send(ctx, moves)
}

// settled learns from the outcome of a publish. It runs on the publisher's goroutine.
func (r *run) settled(m *move, outcome publish.Outcome) {
	to := m.route.to
	switch {
	case outcome == publish.Confirmed:
		r.stays.copied(m.letter.Offset)
		*m.letter = letter.Letter{ID: m.letter.ID} // the item is kept until its ack is taken
	case outcome == publish.Unroutable && len(to) == 1:
		r.closeTarget(m, to[0].name+" was deleted or unbound during the run")
	case outcome == publish.Unroutable:
		r.keep(m, "the broker routed them to no queue")
	case outcome == publish.Rejected && len(to) == 1:
		r.closeTarget(m, to[0].name+" refused them, as a full queue does")
	default: // of several queues, those that did not refuse it have it
		r.keep(m, "")
	}
}

func (r *run) closeTarget(m *move, why string) {
	m.route.to[0].close(why)
	r.keep(m, why)
}
