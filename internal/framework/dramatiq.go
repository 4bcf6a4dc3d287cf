package framework

import (
	"cmp"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/message"
)

var dramatiqRetries = inBody("options", "retries")

// Dramatiq keeps everything in the body. The broker dead-letters that body as it
// was delivered, so the traceback is from the attempt before the last.
var dramatiq = framework{
	name: "Dramatiq",
	matches: func(p *parked) bool {
		return strings.HasSuffix(p.queue, ".XQ") || p.bodyWithFields("actor_name", "message_timestamp") != nil
	},
	task:    inBody("actor_name"),
	stack:   inBody("options", "traceback"),
	retries: dramatiqRetries,
	read: func(p *parked, f *Failure) {
		if !p.diedElsewhere() {
			f.Origin = cmp.Or(f.Origin, p.queueWithoutSuffix(".XQ"))
		}
	},
	restore: func(e *edit) { e.resetCounter(dramatiqRetries[0]) },
	foresee: func(c *forecast) {
		sent, _ := message.Int(c.value(inBody("message_timestamp")[0]))
		maxAge, _ := message.Int(c.value(inBody("options", "max_age")[0]))
		switch {
		case maxAge <= 0: // The actor's own limit applies then, and that is only in the application's code.
			c.warn("Dramatiq will park it unhandled if its actor has a max_age that it has passed: " +
				"its age counts from when it was first sent")
		case time.Now().UnixMilli()-sent >= maxAge:
			c.warn("Dramatiq will park it unhandled: it is older than its max_age")
		}
	},
}
