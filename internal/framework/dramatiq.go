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
	name:    "Dramatiq",
	claims:  func(p *parked) bool { return strings.HasSuffix(p.queue, ".XQ") },
	task:    inBody("actor_name"),
	stack:   inBody("options", "traceback"),
	retries: dramatiqRetries,
	read: func(p *parked, f *Failure) {
		if !p.diedElsewhere() {
			f.Origin = cmp.Or(f.Origin, p.withoutSuffix(".XQ"))
		}
	},
	restore: func(e *edit) {
		e.resetCounter(dramatiqRetries[0])
		sent, _ := message.Int(e.value(inBody("message_timestamp")[0]))
		maxAge, _ := message.Int(e.value(inBody("options", "max_age")[0]))
		if maxAge > 0 && time.Now().UnixMilli()-sent >= maxAge {
			e.warn("Dramatiq will park it unhandled: it is older than its max_age")
		}
	},
}
