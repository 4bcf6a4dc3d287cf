package framework

// springAMQP is RepublishMessageRecoverer, which records the publish but not the queue.
var springAMQP = framework{
	name:      "Spring AMQP",
	markers:   []string{"x-original-routingKey"},
	errorText: headers("x-exception-message"),
	stack:     headers("x-exception-stacktrace"),
	retries:   headers("retry-count"),
	remove:    []string{"x-exception-*", "x-original-exchange", "x-original-routingKey"},
	counters:  []string{"retry-count"},
	read: func(p *parked, f *Failure) {
		f.setAddress(springAddress(p))
		p.inferOrigin(f, f.Exchange, f.Key)
		f.hasParkingKey = p.Key == "error."+f.Key // This is the recoverer's default.
	},
}

func springAddress(p *parked) (exchange, key string) {
	return p.header("x-original-exchange"), p.header("x-original-routingKey")
}
