package framework

import "cmp"

// This is the laravel-queue-rabbitmq driver. The exception goes to the
// application's failed_jobs table, not into the message.
var laravel = framework{
	name:    "Laravel",
	markers: []string{"laravel"},
	task:    inBody("displayName"),
	retries: inHeader("laravel", "attempts"),
	zero:    inHeader("laravel", "attempts"),
	read: func(p *parked, f *Failure) {
		if !p.diedElsewhere() {
			f.Origin = cmp.Or(f.Origin, p.queueWithoutSuffix(".failed"))
		}
	},
	foresee: func(c *forecast) {
		// Laravel still reads the field under its older name too.
		if isPast(c.value(inBody("retryUntil")[0])) || isPast(c.value(inBody("timeoutAt")[0])) {
			c.warn("Laravel will fail it unhandled: its retryUntil time has passed")
		}
	},
}
