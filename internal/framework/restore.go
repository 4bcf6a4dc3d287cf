package framework

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Restored says what Restore did. The phrases do not vary with a message's
// content, so a plan can count them.
type Restored struct {
	Changes   []string // "resets x-retry-count"
	Warnings  []string
	Unwrapped bool   // the body was taken out of an error envelope
	Refusal   string // why the message cannot be restored: it must stay
}

// Restore changes m so that its consumer will treat it as new. m is the message from which f was read, WithoutHistory.
// Restore may replace all headers and properties, so a caller adds its own headers afterwards.
func (r *Reader) Restore(queue string, m *message.Message, f Failure, keepRetries bool) Restored {
	e := &edit{parked: parked{Message: *m, queue: queue}, failure: f, keepRetries: keepRetries}
	e.apply(cmp.Or(f.parkedBy, &unrecognised))
	if e.Refusal != "" {
		return Restored{Refusal: e.Refusal}
	}
	for _, convention := range r.conventions(&e.parked) {
		e.apply(convention)
	}
	e.apply(&generic)
	*m = e.Message
	return e.Restored
}

func (e *edit) apply(fw *framework) {
	if fw.restore != nil {
		fw.restore(e)
	}
	if e.Refusal != "" {
		return
	}
	e.removeHeaders("removes ", fw.remove, fw.keep)
	if !e.keepRetries {
		e.removeHeaders("resets ", fw.counters, nil)
		for _, at := range fw.zero {
			e.zeroCounter(at)
		}
	}
}

// edit is a message being restored.
type edit struct {
	parked
	Restored
	failure     Failure
	keepRetries bool
}

func (e *edit) changed(phrase string) {
	if !slices.Contains(e.Changes, phrase) {
		e.Changes = append(e.Changes, phrase)
	}
}

func (e *edit) warn(phrase string) { e.Warnings = append(e.Warnings, phrase) }

func (e *edit) removeHeaders(verb string, patterns, keep []string) {
	var gone []string
	for _, pattern := range patterns {
		prefix, wild := strings.CutSuffix(pattern, "*")
		before := len(e.Headers)
		if wild {
			for name := range e.Headers {
				if strings.HasPrefix(name, prefix) && !slices.Contains(keep, name) {
					delete(e.Headers, name)
				}
			}
		} else {
			delete(e.Headers, pattern)
		}
		if len(e.Headers) < before {
			gone = append(gone, pattern[strings.LastIndex(pattern, `\`)+1:]) // without a PHP namespace
		}
	}
	if len(gone) > 0 {
		e.changed(verb + strings.Join(gone, ", "))
	}
}

// resetCounter removes a retry counter from the headers. One inside JSON stays, with a warning,
// because rewriting a document can change more than the counter.
func (e *edit) resetCounter(at field) {
	if e.keepRetries || e.value(at) == nil {
		return
	}
	if holder, key := e.holder(at); holder != nil {
		delete(holder, key)
		e.changed("resets " + at.String())
	} else if n, _ := message.Int(e.value(at)); n > 0 {
		e.warn("one attempt only: the retry count is inside JSON (" + at.String() + "), which is not rewritten")
	}
}

// zeroCounter sets a counter to 0, in the type that it had.
func (e *edit) zeroCounter(at field) {
	holder, key := e.holder(at)
	if n, _ := message.Int(holder[key]); n == 0 {
		return
	}
	if message.Text(holder[key]) != "" {
		holder[key] = "0"
	} else {
		holder[key] = reflect.Zero(reflect.TypeOf(holder[key])).Interface()
	}
	e.changed("resets " + at.String())
}

// replace swaps the message for the one that a framework recorded. The recorded headers lose their history too: a CC
// among them would deliver it to those queues again, and Sneakers counts retries by x-death.
func (e *edit) replace(recorded amqp.Publishing) {
	e.Publishing, e.docs = recorded, nil
	e.Message = e.WithoutHistory()
}

// unwrap replaces an error envelope with the message that was inside it.
func (e *edit) unwrap(framework string, inner amqp.Publishing) {
	e.replace(inner)
	e.Unwrapped = true
	e.changed("unwraps the " + framework + " error envelope")
}

// holder returns the header table that holds a field, and the field's key there. The table is nil for a field in JSON.
func (e *edit) holder(at field) (amqp.Table, string) {
	if at.header == "" {
		return nil, ""
	}
	holder, key := e.Headers, at.header
	for _, next := range at.path {
		holder, key = table(holder[key]), next
	}
	return holder, key
}
