package framework

import (
	"fmt"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// clockSlack allows for x-death's whole seconds, and for the application's clock differing a little from the broker's.
const clockSlack = 2 * time.Second

// recency says which of two records of a failure is the newer.
type recency int

const (
	unknownNewer recency = iota
	frameworkNewer
	deathNewer
)

// settleConflict decides between a framework's headers and an x-death that names another queue. Either can be left
// over from an earlier failure, since most tools that move messages keep all headers. The newer one gives the origin.
func (p *parked) settleConflict(f *Failure) {
	if f.Origin == "" && f.Ambiguous == "" || f.inEnvelope {
		return
	}
	deaths := slices.DeleteFunc(p.Deaths(), func(d message.Death) bool { return d.Queue == p.queue })
	i := slices.IndexFunc(deaths, func(d message.Death) bool { return d.Queue == f.Origin || p.isFailure(d) })
	if i < 0 || deaths[i].Queue == f.Origin {
		return
	}
	switch death := deaths[i]; p.newer(f, death, deaths[0]) {
	case deathNewer:
		f.Origin, f.Ambiguous, f.HasAddress = "", "", false
		f.ErrorType, f.Error, f.Stack, f.At = "", "", "", time.Time{} // They are of the earlier failure.
		f.takeOriginFrom(death)
	case unknownNewer:
		if f.Origin != "" {
			f.Ambiguous = fmt.Sprintf("x-death says that it failed in %s and the %s headers say %s, "+
				"and nothing shows which is newer", death.Queue, f.Framework, f.Origin)
			f.Origin = ""
		}
	}
}

// isFailure reports whether a death can be the failure that parked a message. One that expired or overflowed in a retry
// lane, or in an error queue, was only on its way.
func (p *parked) isFailure(d message.Death) bool {
	switch {
	case d.Reason == message.Rejected:
		return true
	case p.routes == nil:
		return d.Reason == message.DeliveryLimit
	}
	return p.routes.IsWorkQueue(d.Queue) && (d.Reason != message.Expired || p.arrival(d) == deathNewer)
}

// newer compares the framework's record with a death: by their times where those settle it, and otherwise by how the
// message arrived. last is the newest death, which may be a later wait in a lane.
func (p *parked) newer(f *Failure, death, last message.Death) recency {
	if !f.At.IsZero() && !death.Time.IsZero() {
		switch after := death.Time.Sub(f.At); {
		case after > clockSlack:
			return deathNewer
		case after < -clockSlack && death.Count == 1: // Of repeated deaths, only the first has its time recorded.
			return frameworkNewer
		}
	}
	// A death that recorded the parking key came after the parking, and the broker has merely passed that key on.
	parkedSince := f.hasParkingKey && !slices.Contains(death.Keys, p.Key)
	switch arrival := p.arrival(last); {
	case arrival == unknownNewer && parkedSince:
		return frameworkNewer
	case arrival == deathNewer && parkedSince:
		return unknownNewer // The broker and the framework park with the same address.
	case arrival == deathNewer && last.Queue != death.Queue:
		return unknownNewer // The broker moved it last, but the framework may have had it between the two deaths.
	default:
		return arrival
	}
}

// arrival says who put the message in its queue. It was the broker if the message has the exchange and the key with
// which the queue of its death dead-letters.
func (p *parked) arrival(d message.Death) recency {
	if p.routes == nil {
		return unknownNewer
	}
	switch exchange, key, known := p.routes.DeadLetterAddress(d.Queue); {
	case !known:
		return unknownNewer
	case exchange == p.Exchange && (key == "" && slices.Contains(d.Keys, p.Key) || key != "" && key == p.Key):
		return deathNewer
	}
	return frameworkNewer
}
