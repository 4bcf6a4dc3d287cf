package framework

import "cmp"

var watermill = framework{
	name:      "Watermill",
	marks:     []string{"topic_poisoned", "reason_poisoned", "_watermill_message_uuid"},
	errorText: headers("reason_poisoned"),
	remove:    []string{"reason_poisoned", "topic_poisoned", "handler_poisoned", "subscriber_poisoned"},
	read:      readWatermill,
	restore: func(e *edit) {
		for _, value := range e.Headers {
			if _, ok := value.(string); !ok {
				e.warn("Watermill's default consumer requeues for ever a message with a header that is not a string")
				return
			}
		}
	},
}

// A topic is a queue in Watermill's queue mode. In its pub/sub mode it is a
// fanout exchange with a queue for each subscriber, and which one failed is not recorded.
func readWatermill(p *parked, f *Failure) {
	topic := p.header("topic_poisoned")
	if topic == "" {
		return
	}
	if subscribers, _ := p.reached(topic, ""); len(subscribers) < 2 && p.isOtherQueue(topic) {
		f.Origin = cmp.Or(f.Origin, topic)
		return
	}
	f.publishedTo(topic, "")
	p.resolve(f, topic, "")
}
