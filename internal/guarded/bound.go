package guarded

import (
	"errors"
	"fmt"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// Bound is a hold.ErrBound that says what keeps a read from going on, and what would let it.
type Bound struct {
	Why, WayOn string
	Rotatable  bool // Options.Rotate would go on past it
}

func (b *Bound) Error() string { return b.Why }
func (b *Bound) Unwrap() error { return hold.ErrBound }

// Asked is the Bound that the user has set.
var Asked = Bound{Why: "the scan bound was reached", WayOn: "raise --scan or --scan-bytes to look further"}

// errWatchingTooMuch is the bound on the messages that a read keeps in its own memory, to renew or rescue them.
var errWatchingTooMuch = fmt.Errorf("%w: too many messages await their renewal", hold.ErrBound)

func (r *Read) explainBound(err error) *Bound {
	b := Asked
	switch {
	case errors.Is(err, errWatchingTooMuch):
		b = Bound{
			Why:   "no more messages that are short of returns can be kept in memory",
			WayOn: "add --lift-limit to look further",
		}
	case errors.Is(err, hold.ErrNoChannel):
		b = Bound{Why: "the broker's limit on channels was reached", WayOn: "raise its channel_max to look further"}
	case errors.Is(err, hold.ErrNoMemory):
		a := r.memory.allowance.Load()
		b = Bound{Why: a.Why, WayOn: "to look further, free some of its memory or raise its watermark"}
		if a.Assumed {
			b.WayOn = "to look further, use a login with the monitoring tag, or say with --scan how many it can hold"
		}
	}
	if r.facts.Queue.Type != mgmt.Classic {
		return &b
	}
	if why := r.rotationObstacle(); why != "" {
		b.WayOn += "; it cannot be rotated, because " + why
	} else if !r.opts.Rotate {
		b.Rotatable, b.WayOn = true, b.WayOn+"; or add --rotate, which moves what stays to the back of the queue"
	}
	return &b
}
