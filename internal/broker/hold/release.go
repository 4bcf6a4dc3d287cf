package hold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// Released says what giving messages back did to their queue.
type Released struct {
	Renewed    int
	Reordered  bool // the queue's order has changed, or may have
	Rescued    int
	RescueFile string
	InDoubt    []string // ids that a renewal, cut short, may have left twice
	Warnings   []string
}

func (r *Released) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Release gives back every message that was not acked, and closes the Hold.
// No context ends it: it is what keeps the messages safe. Its error is the
// first failure of the Hold, after which the broker returns them itself.
func (h *Hold) Release() (Released, error) {
	var r Released
	defer h.link.Hangup()
	h.takeArrived()
	ordered := h.takeReturned()
	if h.guard != nil {
		ordered = h.protect(&r, ordered)
	}
	h.dropLane()

	h.mu.Lock()
	h.closing = true
	kept := h.held
	h.mu.Unlock()
	h.wakeSettler()
	<-h.settled
	h.awaitLeader()
	ordered = (h.giveBack() || h.queue.Type == mgmt.Classic) && ordered

	if h.guard != nil {
		h.guard.finish(&r)
	}
	if !ordered {
		r.Reordered = true
		r.warn("the order of %s may have changed: %s could not all go back to their places", h.queue.Name,
			human.Plural(kept+r.Renewed, "message"))
	} else if h.Err() != nil && h.queue.Type != mgmt.Classic && kept > 0 {
		r.Reordered = true
		r.warn("the order of %s may have changed: the broker took its messages back itself", h.queue.Name)
	}
	h.warnStranded(&r)
	if errors.Is(h.Err(), ErrAckTimeout) && h.link.IsClosed() { // then it is not certain which acks arrived
		return r, fmt.Errorf("lost the connection while reading %s", h.queue.Name)
	}
	return r, h.Err()
}

// takeArrived waits for the running fetch, and passes over what the caller left.
func (h *Hold) takeArrived() {
	for h.fetching != nil || len(h.arrived) > 0 {
		select {
		case held := <-h.arrived:
			h.pass(held)
		case h.last = <-h.fetching:
			h.fetching = nil
		}
	}
	h.asked = 0
}

// pass keeps the body of a message that the caller never saw only while the
// scan bound allows, or if the message is in danger.
func (h *Hold) pass(held *Held) {
	h.intake.add(-held.size)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guard != nil && h.heldBytes > h.opts.MaxBytes+batchBytes && !h.guard.endangered(held) {
		held.batch.held[held.index] = nil
		h.guard.incomplete = true
	}
}

// takeMore holds up to count more messages, and returns io.EOF if the queue ran out.
func (h *Hold) takeMore(count int) error {
	if err := h.Err(); err != nil {
		return err
	}
	h.last.exhausted = false
	if err := h.readAhead(count); err != nil {
		return err
	}
	if h.takeArrived(); h.last.exhausted {
		return io.EOF
	}
	return h.Err()
}

// takeReturned makes sure that what goes back keeps its place, and reports
// whether it will. A quorum queue puts a returned message ahead of those never
// delivered, but behind those returned earlier: reading 8 and then 5 would leave
// 6 7 8 1 2 3 4 5. So it reads on to a message that was never delivered.
func (h *Hold) takeReturned() bool {
	if h.queue.Type != mgmt.Quorum || h.holding() == 0 {
		return true
	}
	for count := 1; h.last.returned; count = min(4*count, batchMessages) {
		if err := h.takeMore(count); errors.Is(err, ErrBound) {
			return h.ready() == 0
		} else if err != nil {
			break
		}
	}
	return true
}

// takeRest holds the whole queue if that fits the scan bound, and reports whether it does.
func (h *Hold) takeRest() bool {
	rest := h.ready()
	if rest > h.opts.MaxHeld-h.holding() {
		return false
	}
	for goal := h.holding() + rest; h.holding() < goal; {
		if err := h.takeMore(goal - h.holding()); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return true
}

func (h *Hold) holding() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held
}

// ready is the queue's ready count now; if that is unknown, it is huge.
func (h *Hold) ready() int {
	now, err := h.link.Inspect(h.queue.Name)
	if err != nil || h.silent(now) && h.holding() > 0 {
		return math.MaxInt32
	}
	return now.Messages
}

// protect renews or rescues what is held, if a plain return would endanger any
// of it. It reports whether the queue's order survives.
func (h *Hold) protect(r *Released, ordered bool) bool {
	if !slices.ContainsFunc(h.unacked(), h.guard.endangered) {
		return ordered
	}
	if h.guard.renewable && h.Err() == nil {
		whole := h.takeRest()
		if h.Err() == nil { // else the originals are back already, and copies would be duplicates
			held := h.unacked()
			renewed := h.guard.renew(context.Background(), held, h.ack)
			if renewed > 0 {
				ordered = whole && renewed == len(held) && !h.guard.incomplete && h.ready() <= renewed
			}
		}
	}
	h.guard.rescue(r, slices.DeleteFunc(h.unacked(), func(held *Held) bool { return !h.guard.endangered(held) }))
	return ordered
}

func (h *Hold) unacked() []*Held {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []*Held
	for _, b := range h.batches {
		for _, held := range b.held {
			if held != nil {
				all = append(all, held)
			}
		}
	}
	return all
}

// giveBack closes the channels in order. A quorum queue learns of each close
// by itself, a moment later, so the next waits until its counts show that it has.
// That also lets whoever looks next find the messages there.
func (h *Hold) giveBack() (ordered bool) {
	if h.link.IsClosed() {
		return true // Release says what the broker did
	}
	holders := slices.DeleteFunc(slices.Clone(h.batches), func(b *batch) bool { return b.unacked == 0 || b.ch.IsClosed() })
	if h.queue.Type == mgmt.Classic { // it sorts what comes back, by walking past all that belongs ahead
		slices.Reverse(holders)
	}
	want, err := h.link.Inspect(h.queue.Name)
	patient := err == nil && h.consumers == 0
	// A quorum queue counts a cancelled consumer for as long as it holds messages.
	// That is the surer sign, since new arrivals raise the ready count too.
	counted := want.Consumers >= len(holders)
	for _, b := range holders {
		if err := h.call(func() error { return h.closeHolder(b) }); err != nil {
			h.fail(err)
		}
		want.Messages, want.Consumers = want.Messages+b.unacked, want.Consumers-1
		patient = patient && h.await(func(now amqp.Queue) bool {
			if h.silent(now) && want.Consumers > 0 {
				return false
			}
			return counted && now.Consumers <= want.Consumers || !counted && now.Messages >= want.Messages
		})
	}
	return patient || len(holders) < 2
}

func (h *Hold) closeHolder(b *batch) error {
	// From 4.3 a nack does not count against the delivery limit, while a closed channel does.
	if h.link.Version().AtLeast(4, 3) {
		if err := errors.Join(b.ch.Nack(0, true, true), b.ch.TxCommit()); err != nil {
			return err
		}
	}
	return b.ch.Close()
}

// await waits a little for the queue's counts. Another reader, or expiry, can keep them from coming.
func (h *Hold) await(reached func(amqp.Queue) bool) bool {
	deadline := time.Now().Add(min(h.link.Timeout, 5*time.Second))
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		now, err := h.link.Inspect(h.queue.Name)
		if err != nil || time.Now().After(deadline) {
			return false
		} else if reached(now) {
			return true
		}
		time.Sleep(pause)
	}
}
