package framework

func init() {
	register(framework{
		name:      "NServiceBus",
		marks:     []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.ExceptionType"},
		origin:    headers("NServiceBus.FailedQ"),
		errorType: headers("NServiceBus.ExceptionInfo.ExceptionType"),
		errorText: headers("NServiceBus.ExceptionInfo.Message"),
		stack:     headers("NServiceBus.ExceptionInfo.StackTrace"),
		retries:   headers("NServiceBus.Retries", "NServiceBus.FLRetries"),
		remove:    []string{"NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.*", "NServiceBus.TimeOfFailure"},
		counters:  []string{"NServiceBus.Retries*", "NServiceBus.FLRetries"},
		// Its delayed retries leave x-death entries, which name delay levels.
		read: requireOrigin("NServiceBus.FailedQ is missing or unreadable"),
	})
}
