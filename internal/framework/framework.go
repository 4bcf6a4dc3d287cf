// Package framework understands messages that an application parked itself:
// where they failed and why, and what must change for the consumer to try them
// afresh. Each framework is one file that registers a description of it.
package framework

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Failure is what a message's own headers or envelope say about its failure.
type Failure struct {
	Framework string // "" when none is recognised

	// With neither Origin nor Ambiguous, x-death decides the origin.
	Origin    string
	Ambiguous string // why no origin can be chosen: the message must stay

	// The original publish, where the framework recorded it.
	Exchange, Key string
	HasAddress    bool

	ErrorType, Error, Stack string

	Retries    int64
	HasRetries bool

	Task string // the job's name, in a task queue
}

// framework describes how one framework parks a message. Only name and one way
// of recognising it are required.
type framework struct {
	name string

	// A message is the framework's if it has one of the marks, or if claims says so.
	marks  []string
	claims func(*parked) bool

	// Where each fact is kept; the first field that has a value is used.
	origin, errorType, errorText, stack, retries, task []field

	// What a redrive removes. A name may end in "*". Counters stay under --keep-retries.
	remove, counters []string
	spare            []string // exceptions to remove

	// For what the data above cannot say. Each runs after the data is applied.
	read    func(*parked, *Failure)
	restore func(*edit)
}

var frameworks []*framework

func register(f framework) { frameworks = append(frameworks, &f) }

func (fw *framework) recognises(p *parked) bool {
	return slices.ContainsFunc(fw.marks, p.has) || fw.claims != nil && fw.claims(p)
}

// fill adds what the framework knows to what f still lacks.
func (fw *framework) fill(p *parked, f *Failure) {
	p.fillText(&f.Origin, fw.origin)
	p.fillText(&f.ErrorType, fw.errorType)
	p.fillText(&f.Error, fw.errorText)
	p.fillText(&f.Stack, fw.stack)
	p.fillText(&f.Task, fw.task)
	for _, at := range fw.retries {
		if n, ok := message.Int(p.value(at)); ok && n >= 0 && !f.HasRetries {
			f.Retries, f.HasRetries = n, true
		}
	}
	if fw.read != nil {
		fw.read(p, f)
	}
}
