package redrive

import (
	"errors"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

const (
	// longestRound is under the shortest consumer_timeout that RabbitMQ supports, a minute.
	longestRound = 50 * time.Second
	// mostStalls is how many rounds in a row may time out with nothing moved.
	mostStalls = 3
)

// rounds keep a slow run from holding a message past the broker's ack timeout.
// Between two of them everything is given back, and then read again.
type rounds struct {
	length   time.Duration
	resumed  bool // the next read begins a round
	timedOut bool // the broker's ack timeout ended the last round
	stalls   int  // rounds in a row that timed out with nothing moved
	done     int  // how many messages had been dealt with by then

	copiedUnacked map[*scan.Item]bool  // their copies are confirmed, and the broker took them back unacked
	unsent        map[*scan.Item]*move // given back before they were sent
	lost          error                // what ended the reading for good
}

func newRounds(source *scan.Source) rounds {
	r := rounds{length: longestRound, copiedUnacked: map[*scan.Item]bool{}, unsent: map[*scan.Item]*move{}}
	if timeout := source.Queue.Settings("").ConsumerTimeout; timeout.Set() {
		r.length = min(r.length, timeout.Value/2)
	}
	return r
}

// read notes how long a read took. If it began a round, rounds are lengthened so that passing over the messages that
// stay takes no more than a third of each.
func (r *rounds) read(took time.Duration) {
	if r.resumed && !r.timedOut {
		r.length = max(r.length, 3*took)
	}
	r.resumed = false
}

// needsOnlyAck reports whether an item's copy was confirmed in an earlier round. It then forgets the item.
func (r *rounds) needsOnlyAck(item *scan.Item) bool {
	copiedUnacked := r.copiedUnacked[item]
	delete(r.copiedUnacked, item)
	return copiedUnacked
}

// again returns the move that an earlier round began for an item, or nil. It then forgets the item.
func (r *rounds) again(item *scan.Item) *move {
	m := r.unsent[item]
	delete(r.unsent, item)
	return m
}

// pause ends a round: it settles what is in flight and gives back the rest.
func (r *run) pause() error {
	if err := r.transfer.Flush(); err != nil || r.source.Copies() {
		return err
	}
	held := r.reader.HeldFor()
	err := r.reader.Pause()
	again := make([]*scan.Item, len(r.queue))
	for i, m := range r.queue {
		again[i], r.rounds.unsent[m.item] = m.item, m
	}
	r.queue, r.rounds.resumed = nil, true
	r.rounds.timedOut = errors.Is(err, hold.ErrAckTimeout)
	if !r.rounds.timedOut {
		r.reader.Again(again)
		r.rounds.lost = err
		return err
	}

	for _, m := range r.transfer.Unremoved() {
		if item := m.Original.(*scan.Item); !r.rounds.copiedUnacked[item] {
			r.rounds.copiedUnacked[item], again = true, append(again, item)
		}
	}
	r.reader.Again(again)
	if held > 0 {
		r.rounds.length = min(r.rounds.length, held)
	}
	r.rounds.length /= 3
	if done, _ := r.done(); done > r.rounds.done {
		r.rounds.done, r.rounds.stalls = done, 0
		return nil
	}
	r.rounds.stalls++
	if r.rounds.stalls >= mostStalls {
		return problem.New(problem.Failed, "%w, %d times with nothing moved", err, mostStalls).
			Then("Raise the broker's consumer_timeout, or read less at once with --scan.")
	}
	return nil
}
