package planner

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

const (
	// guessMargin multiplies bytes that have to be worked out from an average.
	guessMargin = 2
	// sharedMargin divides a length limit, to give the room that is left to other publishers.
	sharedMargin = 10
)

// load is an amount of messages.
type load struct{ count, bytes int64 }

func (l load) plus(more load) load { return load{l.count + more.count, l.bytes + more.bytes} }

// Room tracks how much more a queue's length limits let it take, counted as its broker counts. In doubt it presumes
// the queue fuller. The zero value has no limits. Adding to a copy of a Room leaves the original as it was.
type Room struct {
	Name  string
	Count Count // the latest count

	queue    mgmt.Queue
	settings mgmt.Settings
	version  broker.Version

	held       load // at the last count
	sent       load // since then
	due        load // on its way through other queues
	largest    int64
	counted    bool
	bytesSure  bool // held.bytes is an upper bound, and no guess
	bytesKnown bool
	shared     bool // others have been seen to publish
	relimited  bool // its length limits have changed since the first count

	agreed      opt.Opt[int64] // the count on which the queue and its statistics last agreed
	agreedSince time.Time
}

// Describe takes in the queue's settings and statistics, and reports whether its limits have changed.
func (r *Room) Describe(q mgmt.Queue, version broker.Version) (changed bool) {
	before := r.settings
	r.queue, r.version, r.settings = q, version, q.Settings(version)
	if q.Type == mgmt.Stream { // A stream's limit removes old messages, and never a new one.
		r.settings = mgmt.Settings{PoliciesKnown: true}
	}
	changed = limits(before) != limits(r.settings)
	r.relimited = r.relimited || changed && r.counted
	return changed || before.DelayedRetry != r.settings.DelayedRetry
}

// Limited reports whether the queue discards or refuses messages when it is full.
func (r *Room) Limited() bool { return limited(r.settings) }

// Discards reports whether one message too many would be lost or dead-lettered, and not just refused.
func (r *Room) Discards() bool { return r.Limited() && r.settings.Overflow.Value != mgmt.RejectPublish }

// Delays reports whether the queue discards when full, and can fill up with delayed messages. The broker reports those
// only in its periodic statistics.
func (r *Room) Delays() bool { return r.Discards() && r.settings.DelayedRetry.Set() }

// Stream reports whether the queue is one.
func (r *Room) Stream() bool { return r.queue.Type == mgmt.Stream }

// Unattended reports whether nothing is known to drain the queue.
func (r *Room) Unattended() bool { return r.Count.Consumers.Value == 0 && !r.Stream() }

// NeedsStatistics reports whether newer statistics could tell more of the room than the last count did.
func (r *Room) NeedsStatistics() bool {
	return r.Discards() && r.settings.MaxBytes.Set() && !r.bytesSure
}

// Recount takes in a count that was made after all that was sent had been confirmed.
func (r *Room) Recount(now Count) {
	q := r.queue
	count := now.Ready.Value + q.HiddenCount.Value
	if r.Delays() { // An unacked message can come back as a delayed one, and push a ready message out.
		count += q.Unacked.Value
	}
	most := r.held.plus(r.sent)
	r.Count, r.shared = now, r.shared || r.counted && count > most.count
	if now.Lags && r.counted {
		r.held.count = max(r.held.count, count-r.sent.count)
		return
	}

	settled := r.statisticsSettled(count, now.At)
	if !settled && q.ReadyBytes.Value == 0 {
		q.ReadyBytesCount = opt.Opt[int64]{}
	}
	each := r.largest
	if q.ReadyBytesCount.Value > 0 {
		each = max(each, q.ReadyBytes.Value/q.ReadyBytesCount.Value+1)
	}
	guess := each * count
	if r.Discards() {
		guess *= guessMargin
	}
	switch {
	case count == 0:
		guess, r.bytesSure = 0, true
	case r.bytesSure && count <= most.count:
		guess = min(cmp.Or(guess, most.bytes), most.bytes)
	case settled:
		guess, r.bytesSure = q.ReadyBytes.Value, true
	default:
		r.bytesSure = false
	}
	r.held, r.sent, r.counted, r.bytesKnown = load{count, guess}, load{}, true, r.bytesSure || each > 0
}

// statisticsSettled reports whether the statistics' bytes are those of this many messages. The broker collects
// counts and bytes on separate timers, so the count must have been right for a whole round of them.
func (r *Room) statisticsSettled(count int64, at time.Time) bool {
	switch {
	case r.queue.ReadyBytesCount != opt.Some(count):
		r.agreed = opt.Opt[int64]{}
		return false
	case r.agreed != opt.Some(count):
		r.agreed, r.agreedSince = opt.Some(count), at
	}
	return !r.Discards() || at.Sub(r.agreedSince) >= mgmt.QuorumTick
}

// weigh is a message's share of a limit. From 4.3 a quorum queue counts its properties and headers too.
func (r *Room) weigh(m *message.Message) load {
	if r.queue.Type == mgmt.Quorum && r.version.AtLeast(4, 3) {
		return load{1, m.Size()}
	}
	return load{1, int64(len(m.Body))}
}

// Add counts a message that is sent to the queue.
func (r *Room) Add(m *message.Message) {
	weight := r.weigh(m)
	r.sent, r.largest = r.sent.plus(weight), max(r.largest, weight.bytes)
}

// Expect counts a message that will reach the queue by expiry.
func (r *Room) Expect(m *message.Message) { r.due = r.due.plus(r.weigh(m)) }

// Depth is the most messages that can be ready, if nobody else has published since the count.
func (r *Room) Depth() int64 { return r.Count.Ready.Value + r.sent.count }

// Takes reports whether m is sure to fit.
func (r *Room) Takes(m *message.Message) bool {
	if !r.Limited() {
		return true
	}
	within := func(limit mgmt.Setting[int64], amount int64) bool {
		if r.shared && r.Discards() {
			amount += limit.Value / sharedMargin
		}
		return !limit.Set() || amount <= limit.Value
	}
	all := r.held.plus(r.sent).plus(r.due).plus(r.weigh(m))
	return r.unknown() == "" && within(r.settings.MaxLength, all.count) && within(r.settings.MaxBytes, all.bytes)
}

// NeverTakes says why m would not fit even if the queue were empty, or returns "".
func (r *Room) NeverTakes(m *message.Message) string {
	if limit := r.settings.MaxBytes; limit.Set() && r.weigh(m).bytes > limit.Value {
		return fmt.Sprintf("larger than the length limit of %s (%s)", r.Name, limits(r.settings))
	}
	return ""
}

func (r *Room) unknown() string {
	switch {
	case !r.Count.Ready.Known:
		return "how many messages"
	case r.Discards() && r.settings.MaxBytes.Set() && !r.bytesKnown:
		return "how many bytes"
	}
	return ""
}

// Full is the reason to stay for a message that the queue does not take.
func (r *Room) Full() string {
	if unknown := r.unknown(); unknown != "" {
		return fmt.Sprintf("%s has a length limit (%s), and %s it holds is unknown", r.Name,
			limits(r.settings), unknown)
	}
	hidden, would := "", "refuse them"
	if aside := r.queue.HiddenCount.Value; aside > 0 {
		hidden = fmt.Sprintf("; %s delayed or held as dead letters", human.Count(aside))
	}
	if r.Discards() {
		would = "discard messages"
	}
	return fmt.Sprintf("%s has no room (%s%s), and would %s", r.Name, limits(r.settings), hidden, would)
}

// MayHaveDiscarded is asked when the queue holds fewer messages than it was sent. It reports whether a length limit
// could be the cause. Otherwise they were consumed, or have expired.
func (r *Room) MayHaveDiscarded(ready int64) bool {
	s := r.settings
	switch {
	case ready == 0 || s.MessageTTL.Set():
		return false
	case !s.PoliciesKnown:
		return true
	}
	// A classic queue applies a policy's limit before its overflow, so even a refusing one drops its head once.
	trimmed := r.relimited && r.Limited() && r.queue.Type == mgmt.Classic
	return (r.Discards() || trimmed) && (s.MaxBytes.Set() || ready+r.queue.HiddenCount.Value >= s.MaxLength.Value)
}

func (r *Room) String() string { return describe(r.Name, r.queue.Type, r.Count) }

func limited(s mgmt.Settings) bool { return s.MaxLength.Set() || s.MaxBytes.Set() }

func limits(s mgmt.Settings) string {
	var parts []string
	if s.MaxLength.Set() {
		parts = append(parts, "max-length "+human.Count(s.MaxLength.Value))
	}
	if s.MaxBytes.Set() {
		parts = append(parts, "max-length-bytes "+human.Bytes(s.MaxBytes.Value))
	}
	return strings.Join(append(parts, s.Overflow.Value), ", ")
}
