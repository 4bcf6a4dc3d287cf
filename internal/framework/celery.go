package framework

import "regexp"

// celeryDelay is a countdown in binary, which steers a task through the delay queues.
var celeryDelay = regexp.MustCompile(`^([01]\.){28}`)

var celery = framework{
	name:    "Celery",
	claims:  func(p *parked) bool { return p.has("task") && (p.has("id") || p.has("lang")) },
	task:    headers("task"),
	retries: headers("retries"),
	zero:    headers("retries"),
	read: func(p *parked, f *Failure) {
		f.KeyIsQueue = true // see Task.signature_from_request
		if !p.diedOutside("celery_delayed_", f) && p.diedElsewhere() {
			f.Ambiguous = "x-death names only Celery's delay queues"
		}
		if prefix := celeryDelay.FindString(f.Key); prefix != "" {
			f.publishedTo("", f.Key[len(prefix):])
		}
	},
	restore: func(e *edit) {
		if isPast(e.Headers["expires"]) {
			e.warn("Celery will revoke it: its expires time has passed")
		}
	},
}
