package guarded

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// A rotation is a renewal of a classic queue, made to spare the broker's memory and not a delivery limit. Each message
// that the caller leaves is replaced by a copy at the back, so few are held, and a whole pass restores the order.

// Rotation is what rotating did to a queue.
type Rotation struct {
	Count  int   // messages whose place a copy has taken
	Failed error // why a rotation stopped, or could not begin
	Seam   *Seam // nil if every pass was whole
}

// Seam is where a rotation that was cut short has left the messages that it moved.
type Seam struct {
	ID, MessageID string // of the first of them
	Position      int    // its place in the queue now, from 1
	After         int    // how many messages at the front they used to follow
}

func (r Rotation) list(queue string) (list effect.List) {
	if r.Count > 0 {
		order := "the pass was whole, so they are in their order"
		if r.Seam != nil {
			order = "the pass was cut short"
		}
		list.Add(effect.Effect{Kind: effect.Rotated, Queue: queue, Count: r.Count},
			"rotated %s in %s (published a copy at the back, then removed the original); %s",
			human.Plural(r.Count, "message"), queue, order)
	}
	if s := r.Seam; s != nil {
		where := "the order of " + queue + " now begins"
		if s.After > 0 {
			where = "after its first " + human.Plural(s.After, "message") + ", the order of " + queue + " now goes on"
		}
		list.Add(effect.Effect{Kind: effect.Reordered, Queue: queue},
			"%s at about message %s (id %s, message_id %q), runs to the end, and then comes round to those before it",
			where, human.Count(s.Position), s.ID, s.MessageID)
	}
	return list
}

// rotationObstacle says why the queue cannot be rotated, as far as is known by now.
func (r *Read) rotationObstacle() string {
	switch {
	case r.client.ReadOnly():
		return "read-only mode forbids that"
	case r.atStart.Consumers > 0:
		return "it has consumers, which would get its messages out of order"
	case r.effects.Rotation.Failed != nil:
		return r.effects.Rotation.Failed.Error()
	}
	return guard.RotationObstacle(r.facts)
}

// Rotates reports whether messages that are passed may leave the hold for the back of the queue.
func (r *Read) Rotates() bool { return r.rotates }

func (r *Read) wantsRotation() bool { return r.opts.Rotate && r.facts.Queue.Type == mgmt.Classic }

// restFits reports whether the rest of the read can be held, if it is like this window, of which some messages stay.
// There is no need to write while it can.
func (r *Read) restFits(window int, staying []*Message) bool {
	if len(staying) == 0 {
		return true
	}
	rest := min(r.Depth(), cmp.Or(r.opts.MaxHeld, r.Depth())) - r.taken
	return rest*len(staying)/window <= r.hold.Room(sizeOf(staying)/int64(len(staying)))
}

// noteSeam places the seam, if there is one: every original that was not acked is now ahead of it.
func (r *Read) noteSeam() {
	if r.seam != nil {
		r.seam.Position = r.Depth() - int(r.acked.Load()) + 1
		r.effects.Rotation.Seam = r.seam
	}
}
