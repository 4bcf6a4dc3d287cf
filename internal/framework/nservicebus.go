package framework

var nServiceBus = framework{
	name:      "NServiceBus",
	markers:   []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.ExceptionType"},
	origin:    headers("NServiceBus.FailedQ"),
	errorType: headers("NServiceBus.ExceptionInfo.ExceptionType"),
	errorText: headers("NServiceBus.ExceptionInfo.Message"),
	stack:     headers("NServiceBus.ExceptionInfo.StackTrace"),
	retries:   headers("NServiceBus.Retries", "NServiceBus.FLRetries"),
	at:        headers("NServiceBus.TimeOfFailure"),
	remove:    []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.*", "NServiceBus.TimeOfFailure"},
	counters:  []string{"NServiceBus.Retries*", "NServiceBus.FLRetries"},
	read: func(p *parked, f *Failure) {
		if !p.takeOriginFromDeaths("nsb.", f) {
			f.Ambiguous = "NServiceBus.FailedQ is missing or unreadable"
		}
	},
}

var nServiceBusReturnCost = ReturnCost{
	Framework: "NServiceBus",
	Caution:   "NServiceBus counts a redelivery as an attempt, so one that then fails gets fewer immediate retries",
}

// awaitsNServiceBus reports whether an endpoint has yet to handle a message: it is no failure and no audit copy.
func awaitsNServiceBus(p *parked) bool {
	return p.has("NServiceBus.MessageId") && !p.has("NServiceBus.FailedQ") && !p.has("NServiceBus.ProcessingEnded") &&
		!p.wasDeadLetteredHere()
}
