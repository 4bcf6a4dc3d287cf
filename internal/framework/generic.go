package framework

var genericCounters = []string{
	"x-retry-count", "x-retries", "x-retry", "x-retry-attempt", "x-retry-attempts", "x-attempts", "x-attempt",
	"x-redelivered-count", "retry-count", "retry_count", "retryCount",
}

// generic is what hand-written retry loops commonly do. Only their counters are
// removed: a header called "error" may well be the application's data.
var generic = framework{
	errorType: headers("x-exception-type", "x-error-type"),
	errorText: headers("x-last-error", "x-error", "x-error-message", "x-error-reason", "x-exception-message",
		"x-exception",
		"x-failure-reason", "last-error", "last_error", "error", "exception"),
	stack:    headers("x-exception-stacktrace", "x-stacktrace", "x-stack-trace", "x-error-stack"),
	retries:  headers(genericCounters...),
	counters: genericCounters,
}
