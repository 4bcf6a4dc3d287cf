package framework

var watermill = framework{
	name:      "Watermill",
	markers:   []string{"topic_poisoned", "reason_poisoned", "_watermill_message_uuid"},
	errorText: headers("reason_poisoned"),
	remove:    []string{"reason_poisoned", "topic_poisoned", "handler_poisoned", "subscriber_poisoned"},
	read:      readWatermill,
	foresee: func(c *forecast) {
		for _, value := range c.Headers {
			if _, ok := value.(string); !ok {
				c.warn("Watermill's default consumer requeues for ever a message with a header that is not a string")
				return
			}
		}
	},
}

// A topic is a queue in Watermill's queue mode. In its pub/sub mode it is a fanout exchange with a queue for each
// subscriber. Neither the mode nor the subscriber that failed is recorded.
func readWatermill(p *parked, f *Failure) {
	topic := p.header("topic_poisoned")
	if topic == "" {
		return
	}
	if !p.isOtherQueue(topic) {
		f.setAddress(topic, "")
		p.inferOrigin(f, topic, "")
		return
	}
	subscribers, _ := p.reached(topic, "")
	f.chooseOrigin(append(subscribers, topic), "its topic, as a queue or as an exchange,")
	if f.Origin != topic || len(subscribers) > 1 {
		f.setAddress(topic, "")
	}
	f.NeedsTargetHeader = f.Ambiguous != "" || f.target != ""
}
