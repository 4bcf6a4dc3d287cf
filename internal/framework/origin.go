package framework

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// withoutSuffix returns the work queue that an error queue is named after, or "".
func (p *parked) withoutSuffix(suffixes ...string) string {
	for _, suffix := range suffixes {
		if name, ok := strings.CutSuffix(p.queue, suffix); ok {
			return name
		}
	}
	return ""
}

// isOtherQueue reports whether name is a queue, and not the one being read. When
// the queues are unknown it may be: a redrive to a missing one is returned.
func (p *parked) isOtherQueue(name string) bool {
	return name != "" && name != p.queue && (p.routes == nil || p.routes.HasQueue(name))
}

// reached lists the other queues that a publish reaches today, and says whether that is certain.
func (p *parked) reached(exchange, key string) (queues []string, certain bool) {
	if p.routes == nil {
		if exchange == "" && p.isOtherQueue(key) {
			return []string{key}, true
		}
		return nil, false
	}
	queues, certain = p.routes.Reach(exchange, key, p.Headers)
	return slices.DeleteFunc(slices.Clone(queues), func(q string) bool { return q == p.queue }), certain
}

// resolve finds the origin from where a message was published, for frameworks
// that record nothing better. Only one possible queue is an answer.
func (p *parked) resolve(f *Failure, exchange, key string) {
	if f.Origin != "" {
		return
	}
	switch queues, certain := p.reached(exchange, key); {
	case len(queues) > 1:
		slices.Sort(queues)
		if len(queues) > 5 {
			queues = append(queues[:5], "...")
		}
		f.Ambiguous = "the failing queue is not recorded, and the original publish reaches several: " +
			strings.Join(queues, ", ")
	case !certain:
		f.Ambiguous = "the failing queue is not recorded, and where the original publish goes cannot be worked out"
	case len(queues) == 0:
		f.Ambiguous = "the failing queue is not recorded, and the original publish reaches no queue today"
	default:
		f.Origin = queues[0]
	}
}

// rejection returns the newest death elsewhere that was not a wait in a delay queue.
func (p *parked) rejection(deaths []message.Death) (message.Death, bool) {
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

// diedIn takes the origin and the original publish from a death.
func (f *Failure) diedIn(d message.Death) {
	if f.Origin != "" {
		return
	}
	f.Origin = d.Queue
	if len(d.Keys) > 0 {
		f.publishedTo(d.Exchange, d.Keys[0])
	}
}

func (f *Failure) publishedTo(exchange, key string) {
	f.Exchange, f.Key, f.HasAddress = exchange, key, true
}

// diedOutside takes the origin from x-death, passing over the framework's own
// delay queues, whose names start alike. It reports whether there is an origin.
func (p *parked) diedOutside(delayPrefix string, f *Failure) bool {
	deaths := slices.DeleteFunc(p.Deaths(), func(d message.Death) bool {
		return d.Queue == p.queue || strings.HasPrefix(d.Queue, delayPrefix)
	})
	if d, ok := p.rejection(deaths); ok {
		f.diedIn(d)
	} else if len(deaths) > 0 {
		f.diedIn(deaths[0])
	}
	return f.Origin != ""
}

// keptItsKey is for frameworks that park a message under the key that it came with.
func (p *parked) keptItsKey(f *Failure) {
	if f.Origin != "" && !f.HasAddress && !p.diedElsewhere() {
		f.publishedTo("", p.Key)
	}
}
