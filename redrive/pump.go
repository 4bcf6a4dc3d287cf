package redrive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/transfer"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// lookAhead decides on the first messages before any is sent. If no plan has been made, it makes one from those
// messages and announces it.
func (r *run) lookAhead(ctx context.Context) error {
	r.reader.Stride = max(r.reader.Stride, sampleMessages)
	err := r.fill(ctx, sampleMessages, sampleBytes, true)
	r.setPace()
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, hold.ErrBound) {
		return err
	}
	if p, pt := r.plan, r.part; !p.made {
		pt.recordSurvey(r.decider)
		read := r.reader.Report() // Only its counts are used, since the scan is not over.
		pt.report = scan.Report{Depth: r.reader.Depth(), Scanned: read.Scanned, Matched: read.Matched}
		pt.sample = !r.reader.Finished()
		if len(r.queue) > 0 && len(pt.req.IDs) == 0 {
			pt.beginAt(r.queue[0].Letter)
		}
		for _, m := range r.queue {
			pt.include(m)
		}
		pt.planned.sort()
		r.putCanariesFirst()
		if p.announce != nil {
			p.announce(p)
		}
	}
	return nil
}

// moveAll moves the selected messages, chunk by chunk.
func (r *run) moveAll(ctx context.Context) error {
	for {
		err := r.step(ctx)
		finished := errors.Is(err, io.EOF)
		if finished || errors.Is(err, hold.ErrAckTimeout) || err == nil && r.reader.HeldFor() > r.rounds.length {
			err = r.pause()
		}
		if err != nil {
			return err
		}
		if finished && !r.rounds.timedOut {
			if more, err := r.reader.LookAgain(ctx); !more {
				return err
			}
		}
	}
}

// step sends the next chunk, or waits until it may be sent. It returns io.EOF when nothing is left to send.
func (r *run) step(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), r.reader.Err()); err != nil {
		return err
	}
	if err := r.keepCurrent(ctx); err != nil {
		return err
	}
	if len(r.queue) == 0 {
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

// keepCurrent follows a broker that changes during the run. What was decided and not yet sent is decided again.
func (r *run) keepCurrent(ctx context.Context) error {
	looked, stale := r.refresh(ctx)
	if !looked {
		return nil
	}
	if stale != nil && ctx.Err() == nil {
		r.warn("for part of the run, changes to bindings and policies could not be followed: %v", stale)
	}
	if err := r.audit(ctx); err != nil {
		return err
	}
	return r.decide(ctx, r.queue)
}

// read refills r.queue, which is empty. At the scan bound it waits for confirms, whose acks make room, and ends the run
// only if they make none.
func (r *run) read(ctx context.Context) error {
	began := time.Now()
	defer func() { r.rounds.read(time.Since(began)) }()
	fill := func() error { return r.fill(ctx, transfer.ChunkMessages, transfer.ChunkBytes, false) }
	err := fill()
	if errors.Is(err, hold.ErrBound) && len(r.queue) == 0 {
		if err = r.transfer.Flush(); err == nil {
			err = fill()
		}
	}
	if errors.Is(err, hold.ErrBound) {
		return io.EOF
	}
	return err
}

// fill reads letters into r.queue, up to a number and a size, and decides on them. Unless wait is set, it stops as soon
// as it has a letter and no other has arrived.
func (r *run) fill(ctx context.Context, most, mostBytes int, wait bool) (err error) {
	for bytes := 0; len(r.queue) < most && bytes < mostBytes; {
		var item *scan.Item
		item, err = r.reader.Next(ctx, wait || len(r.queue) == 0)
		if item == nil {
			break
		}
		if r.rounds.needsOnlyAck(item) {
			item.Ack(item.ID, r.transfer)
			continue
		}
		m := r.rounds.again(item)
		if m == nil {
			m = r.undecided(item.Letter, item)
		}
		r.queue, bytes = append(r.queue, m), bytes+len(item.Message.Body)+len(m.given.Body)
	}
	r.expected.Store(int64(r.reader.Expected()))
	return cmp.Or(r.decide(ctx, r.queue), err)
}

// takeChunk takes from the front of the queue what may be sent now.
func (r *run) takeChunk() (chunk []*move) {
	for bytes := 0; len(r.queue) > 0 && len(chunk) < transfer.ChunkMessages && bytes < transfer.ChunkBytes; {
		m := r.queue[0]
		if why := r.obstacle(m); why != "" {
			r.keep(m, why)
		} else if !r.admit(m) {
			break
		} else {
			chunk, bytes = append(chunk, m), bytes+len(m.Letter.Message.Body)
		}
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	return chunk
}

// obstacle says why a message must stay, if it must.
func (r *run) obstacle(m *move) string {
	if m.Stay != "" {
		return m.Stay
	}
	// A letter's origin can depend on the bindings, and its route on the permissions.
	if planned, ok := r.part.planned.way(m.Letter.ID); ok && planned != m.Route.Way {
		return planner.Changed("they would now go to " + m.Route.Way)
	}
	for _, t := range m.to {
		if why := t.closed.Load(); why != nil {
			return *why
		}
	}
	for _, t := range m.then {
		if !t.Takes(&m.Copy) {
			return t.Full()
		}
	}
	return ""
}

func (r *run) keep(m *move, why string) {
	r.reader.Keep(m.item)
	r.stays.add(why, m.transformed)
	r.stayed.Add(1)
}

func (r *run) send(ctx context.Context, chunk []*move) error {
	moves := make([]*transfer.Move, len(chunk))
	for i, m := range chunk {
		r.cautions.addRisks(m)
		r.caveats.add(m.Letter.Caveats)
		// A refused copy may still exist: a queue that refuses one may dead-letter it, and of several targets the
		// others may have taken it.
		forks := len(m.to) != 1 || m.to[0].Discards()
		moves[i] = &transfer.Move{ID: m.Letter.ID, MessageID: m.Letter.Shown().Message.MessageId, Forks: forks}
		moves[i].Settled = func(outcome publish.Outcome) { r.settled(m, outcome, forks) }
		if m.Publishes() {
			moves[i].Copy, moves[i].Undo = &m.Copy, r.original(m)
		}
		if m.Backup {
			moves[i].Backup = &m.Letter.Message
		}
		if !r.source.Copies() {
			moves[i].Original = m.item
		}
	}
	started, err := r.transfer.Send(ctx, moves)
	if err != nil { // after an ack timeout, the next round takes the rest up again
		r.queue, r.canary.sent = slices.Concat(chunk[started:], r.queue), max(r.canary.sent-len(chunk)+started, 0)
	}
	return err
}

// settled learns from the outcome of a publish. It runs on the publisher's goroutine.
func (r *run) settled(m *move, outcome publish.Outcome, forks bool) {
	var why string // It stays empty for a message in doubt.
	switch only := len(m.to) == 1; {
	case outcome == publish.Confirmed:
		for _, t := range m.to {
			t.confirmed.Add(1)
		}
		r.stays.copied(m.Letter, m.transformed)
		*m.Letter = letter.Letter{ID: m.Letter.ID} // This frees the body, as the item lives until its ack is taken.
		return
	case outcome == publish.Unroutable && only:
		why = m.to[0].Name + " was deleted or unbound during the run"
		m.to[0].close(why)
	case outcome == publish.Unroutable:
		why = "the broker routed them to no queue"
	case outcome == publish.Rejected && only:
		refused := m.to[0].Name + " refused them, as a full queue does"
		m.to[0].close(refused)
		if !forks {
			why = refused
		}
	}
	r.keep(m, why)
}
