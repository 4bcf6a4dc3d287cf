package framework

// Brighter republishes a message to retry it, and rejects it once HandledCount has reached the limit.
var brighter = framework{
	name:    "Brighter",
	markers: []string{"HandledCount"},
	retries: headers("HandledCount"),
	zero:    headers("HandledCount"),
}
