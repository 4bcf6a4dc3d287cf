package planner

import (
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// review follows a copy on from each queue that its route reaches, and notes how it could be lost there.
func (f *router) review(r *Route) {
	keys := []string{r.key}
	if r.bcc {
		keys = append(keys, f.queue)
	}
	if f.topology == nil {
		f.unproven(r, "without the management API, the targets' bindings, length limits and TTLs are unknown: "+
			"a full or expiring queue could discard what it is sent")
	}
	for _, name := range r.To {
		count, q := f.count(name), mgmt.Queue{}
		if f.topology != nil {
			q, _ = f.topology.Queue(name)
		}
		switch {
		case q.Type == mgmt.Stream:
			continue
		case f.order.MaxDepth && !count.Ready.Known:
			r.Stay = fmt.Sprintf("--max-depth cannot be kept: this user may not ask how much %s holds", name)
		case f.topology == nil:
			f.noteWait(r, name)
		case !f.topology.Settings(name).PoliciesKnown:
			f.unproven(r,
				"the policies of %s are not shown to this user: a length limit or a TTL there could discard messages",
				name)
		default:
			f.reviewWait(r, name, keys)
			f.reviewFailure(r, name, keys)
		}
	}
}

// unproven notes a risk that the facts cannot rule out, so that the originals are saved first.
func (f *router) unproven(r *Route, format string, args ...any) {
	r.Unproven = !f.order.Copies
	r.Risks = append(r.Risks, f.order.withBackup(fmt.Sprintf(format, args...)))
}

func (r *Route) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Unattended follows a target's name in the warning that nothing consumes it.
const Unattended = " has no consumers, so messages will wait there"

func (f *router) noteWait(r *Route, queue string) {
	if consumers := f.count(queue).Consumers; consumers.Known && consumers.Value == 0 {
		r.warn("%s%s", queue, Unattended)
	}
}

// reviewWait looks at what becomes of a copy that no consumer of its target takes.
func (f *router) reviewWait(r *Route, queue string, keys []string) {
	s, attended := f.topology.Settings(queue), f.consumed(queue)
	if attended && limited(s) {
		r.warn("%s has a length limit (%s): the run waits for room, but other publishers can still fill it",
			queue, limits(s))
	}
	if !s.MessageTTL.Set() && !f.expires && (attended || !s.Expires.Set()) {
		f.noteWait(r, queue)
		return
	}
	fate := f.topology.FateIn(queue, topology.Traveller{Keys: keys, Headers: f.headers, Expires: f.expires},
		func(other string) bool { return other != queue && f.consumed(other) })
	f.byHeaders = f.byHeaders || fate.ByHeaders
	ttl := "they have an expiry of their own"
	if s.MessageTTL.Set() {
		ttl = fmt.Sprintf("%s has a message TTL of %s", queue, human.Duration(s.MessageTTL.Value))
	}
	switch {
	case fate.Lost() && !attended && !f.order.Copies:
		r.Stay = fmt.Sprintf("they would expire and be lost: %s has no consumers, and %s", queue, fate.Dropped)
	case fate.Lost() && !attended:
		f.unproven(r, "they will expire and be lost: %s has no consumers, and %s", queue, fate.Dropped)
	case fate.Lost():
		f.unproven(r, "%s, and what is not consumed by then is lost: %s", ttl, fate.Dropped)
	case len(fate.Rests) == 0:
		f.unproven(r, "%s, and where they go then is unknown: %s", ttl, fate.Unknown[0])
	case attended:
		r.warn("%s", ttl)
	default:
		r.warn("%s, and no consumer takes them from %s, so they will expire and go to %s", ttl, queue,
			human.Few(fate.Rests))
	}
	for _, next := range fate.Visits {
		// The source needs no check for room, since a copy that returns there replaces its original.
		if !attended && next != f.order.Source && limited(f.topology.Settings(next)) && !slices.Contains(r.Then, next) {
			r.Then = append(r.Then, next)
		}
	}
}

// reviewFailure warns of a second failure that no queue would keep.
func (f *router) reviewFailure(r *Route, queue string, keys []string) {
	if !f.deadLetters {
		return
	}
	switch fate := f.afterFailure(queue, keys...); {
	case !fate.Lost():
	case slices.Contains(fate.Visits, f.order.Source): // It would be no worse off than it is now.
		r.warn("if they fail again they come back to %s, where they expire in time", f.order.Source)
	default:
		r.Risks = append(r.Risks, "a second failure would be lost: "+fate.Dropped)
	}
}

func (f *router) afterFailure(queue string, keys ...string) topology.Fate {
	fate := f.topology.FateAfterFailure(queue, topology.Traveller{Keys: keys, Headers: f.headers},
		func(other string) bool { return other == queue || f.consumed(other) })
	f.byHeaders = f.byHeaders || fate.ByHeaders
	return fate
}
