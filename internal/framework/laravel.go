package framework

import "cmp"

// This is the laravel-queue-rabbitmq driver. The exception goes to the
// application's failed_jobs table, not into the message.
var laravel = framework{
	name:    "Laravel",
	marks:   []string{"laravel"},
	task:    inBody("displayName"),
	retries: inHeader("laravel", "attempts"),
	zero:    inHeader("laravel", "attempts"),
	read: func(p *parked, f *Failure) {
		if !p.diedElsewhere() {
			f.Origin = cmp.Or(f.Origin, p.withoutSuffix(".failed"))
		}
	},
	restore: func(e *edit) {
		if isPast(e.value(inBody("retryUntil")[0])) {
			e.warn("Laravel will fail it unhandled: its retryUntil time has passed")
		}
	},
}
