package framework

import (
	"bytes"
	"regexp"
	"slices"
)

// celeryDelay is a countdown in binary, which steers a task through the delay queues.
var celeryDelay = regexp.MustCompile(`^([01]\.){28}`)

// Task protocol 2 keeps a task's fields in headers, and protocol 1 in the body. Where both have one, the header wins.
var celery = framework{
	name:    "Celery",
	matches: func(p *parked) bool { return p.has("task") && (p.has("id") || p.has("lang")) || isCeleryProtocol1(p) },
	task:    slices.Concat(headers("task"), inBody("task")),
	retries: slices.Concat(headers("retries"), inBody("retries")),
	zero:    headers("retries"),
	read: func(p *parked, f *Failure) {
		f.KeyIsQueue = true // Celery's Task.signature_from_request sends a retry to the queue that the key names.
		if !p.takeOriginFromDeaths("celery_delayed_", f) && p.diedElsewhere() {
			f.Ambiguous = "x-death names only Celery's delay queues"
		}
		if prefix := celeryDelay.FindString(f.Key); prefix != "" {
			f.setAddress("", f.Key[len(prefix):])
		}
	},
	restore: func(e *edit) {
		if !e.has("retries") {
			e.resetCounter(inBody("retries")[0])
		}
	},
	foresee: func(c *forecast) {
		expires, ok := c.Headers["expires"]
		if !ok {
			expires = c.value(inBody("expires")[0])
		}
		if isPast(expires) {
			c.risk("Celery will revoke it: its expires time has passed")
		}
	},
}

func isCeleryProtocol1(p *parked) bool {
	if p.ContentType == "application/x-python-serialize" { // A pickle is not parsed, but holds its field names as text.
		return bytes.Contains(p.Body, []byte("taskset"))
	}
	body := p.bodyWithFields("task", "id")
	_, hasArgs := body["args"].([]any)
	return asText(body["task"]) != "" && (hasArgs || table(body["kwargs"]) != nil)
}
