package framework

var nServiceBus = framework{
	name:      "NServiceBus",
	marks:     []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.ExceptionType"},
	origin:    headers("NServiceBus.FailedQ"),
	errorType: headers("NServiceBus.ExceptionInfo.ExceptionType"),
	errorText: headers("NServiceBus.ExceptionInfo.Message"),
	stack:     headers("NServiceBus.ExceptionInfo.StackTrace"),
	retries:   headers("NServiceBus.Retries", "NServiceBus.FLRetries"),
	at:        headers("NServiceBus.TimeOfFailure"),
	remove:    []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.*", "NServiceBus.TimeOfFailure"},
	counters:  []string{"NServiceBus.Retries*", "NServiceBus.FLRetries"},
	read: func(p *parked, f *Failure) {
		if !p.diedOutside("nsb.", f) {
			f.Ambiguous = "NServiceBus.FailedQ is missing or unreadable"
		}
	},
}
