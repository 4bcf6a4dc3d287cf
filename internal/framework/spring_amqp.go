package framework

// springAMQP is RepublishMessageRecoverer, which records the publish but not the queue.
var springAMQP = framework{
	name:      "Spring AMQP",
	marks:     []string{"x-original-routingKey"},
	errorText: headers("x-exception-message"),
	stack:     headers("x-exception-stacktrace"),
	retries:   headers("retry-count"),
	remove:    []string{"x-exception-*", "x-original-exchange", "x-original-routingKey"},
	counters:  []string{"retry-count"},
	read: func(p *parked, f *Failure) {
		f.publishedTo(springAddress(p))
		p.resolve(f, f.Exchange, f.Key)
	},
}

func springAddress(p *parked) (exchange, key string) {
	return p.header("x-original-exchange"), p.header("x-original-routingKey")
}
