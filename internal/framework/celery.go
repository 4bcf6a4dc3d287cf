package framework

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
)

func init() {
	register(framework{
		name:    "Celery",
		claims:  func(p *parked) bool { return p.has("task") && (p.has("id") || p.has("lang")) },
		task:    headers("task"),
		retries: headers("retries"),
		zero:    headers("retries"),
		read:    skipCeleryDelays,
		restore: func(e *edit) {
			if isPast(e.Headers["expires"]) {
				e.warn("Celery will revoke it: its expires time has passed")
			}
		},
	})
}

// skipCeleryDelays keeps the queues that implement a countdown from being taken for the origin.
func skipCeleryDelays(p *parked, f *Failure) {
	all := p.Deaths()
	deaths := slices.DeleteFunc(slices.Clone(all), func(d message.Death) bool {
		return d.Queue == p.queue || strings.HasPrefix(d.Queue, "celery_delayed_")
	})
	if d, ok := p.rejection(deaths); ok {
		f.diedIn(d)
	} else if len(deaths) > 0 {
		f.diedIn(deaths[0])
	} else if p.diedElsewhere() {
		f.Ambiguous = "x-death names only Celery's delay queues"
	}
}
