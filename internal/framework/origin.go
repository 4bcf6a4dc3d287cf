package framework

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
)

const queueNotRecorded = "the failing queue is not recorded, and "

// queueWithoutSuffix returns the work queue that an error queue is named after, or "".
func (p *parked) queueWithoutSuffix(suffixes ...string) string {
	for _, suffix := range suffixes {
		if name, ok := strings.CutSuffix(p.queue, suffix); ok {
			return name
		}
	}
	return ""
}

// inferOrigin finds the origin from where a message was published, for frameworks that record nothing better.
func (p *parked) inferOrigin(f *Failure, exchange, key string) {
	queues, certain := p.reached(exchange, key)
	direct := exchange == "" && len(queues) == 1
	f.NeedsTargetHeader = !direct
	switch {
	case f.Origin != "":
	case exchange == "" && !direct && f.target != "":
		// A redrive named the queue in a BCC header, which the broker removes, and so the key leads nowhere.
		f.Origin = f.target
	case exchange == "" && !direct && f.Redrives > 0:
		f.Ambiguous = queueNotRecorded + "an earlier redrive sent it there directly"
	case !certain && len(queues) < 2:
		f.Ambiguous = queueNotRecorded + "where the original publish goes cannot be worked out"
	default:
		f.chooseOrigin(queues, "the original publish")
	}
}

// chooseOrigin takes the one queue in which a message can have failed, or says why there is not just one. clue is what
// led to the candidates.
func (f *Failure) chooseOrigin(candidates []string, clue string) {
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	switch {
	case f.Origin != "":
	case len(candidates) == 0:
		f.Ambiguous = queueNotRecorded + clue + " reaches no queue today"
	case len(candidates) == 1:
		f.Origin = candidates[0]
	case slices.Contains(candidates, f.target):
		f.Origin = f.target
	default:
		f.Ambiguous = queueNotRecorded + clue + " reaches several: " + human.Few(candidates)
	}
}

// newestFailure returns the newest death in another queue that was not an expiry, which is mostly a wait for a retry.
func (p *parked) newestFailure(deaths []message.Death) (message.Death, bool) {
	for _, d := range deaths {
		if d.Queue != p.queue && d.Reason != message.Expired {
			return d, true
		}
	}
	return message.Death{}, false
}

// diedElsewhere reports whether x-death can name an origin.
func (p *parked) diedElsewhere() bool {
	return slices.ContainsFunc(p.Deaths(), func(d message.Death) bool { return d.Queue != p.queue })
}

// takeOriginFrom takes the origin and the original publish from a death, unless the origin is known.
func (f *Failure) takeOriginFrom(d message.Death) {
	if f.Origin != "" {
		return
	}
	f.Origin = d.Queue
	if len(d.Keys) > 0 {
		f.setAddress(d.Exchange, d.Keys[0])
	}
}

func (f *Failure) setAddress(exchange, key string) {
	f.Exchange, f.Key, f.HasAddress = exchange, key, true
}

// takeOriginFromDeaths takes the origin from x-death, passing over the framework's own
// delay queues, whose names start with delayPrefix. It reports whether there is an origin.
func (p *parked) takeOriginFromDeaths(delayPrefix string, f *Failure) bool {
	deaths := slices.DeleteFunc(p.Deaths(), func(d message.Death) bool {
		return d.Queue == p.queue || strings.HasPrefix(d.Queue, delayPrefix)
	})
	if d, ok := p.newestFailure(deaths); ok {
		f.takeOriginFrom(d)
	} else if len(deaths) > 0 {
		f.takeOriginFrom(deaths[0])
	}
	return f.Origin != ""
}

// takeParkedKey takes the message's present key as its original one, for frameworks that park it under that key.
func (p *parked) takeParkedKey(f *Failure) {
	if f.Origin != "" && !f.HasAddress && !p.diedElsewhere() {
		f.setAddress("", p.Key)
	}
}
