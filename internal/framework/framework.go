// Package framework understands messages that an application parked itself:
// where they failed and why, and what must change for the consumer to try them
// afresh. Each framework is one file that describes it, and an entry in the list here.
package framework

import (
	"cmp"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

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
	// KeyIsQueue says that the consumer retries a message from the default exchange
	// in the queue that its key names, so the key must then be the origin's name.
	KeyIsQueue bool

	ErrorType, Error, Stack string
	At                      time.Time // when it was parked; zero is unknown

	Retries    int64
	HasRetries bool

	// What an earlier redrive wrote, where the framework has wrapped the headers.
	Redrives int64
	Run      string

	Caution string // what merely reading the message does to it, if anything
}

// count takes v as the retry count, unless one is known.
func (f *Failure) count(v any) {
	if n, ok := message.Int(v); ok && n >= 0 && !f.HasRetries {
		f.Retries, f.HasRetries = n, true
	}
}

// failedAt takes v as the time of the failure, unless one is known.
func (f *Failure) failedAt(v any) {
	if at, ok := asTime(v); ok && f.At.IsZero() {
		f.At = at
	}
}

// wrapped reads the headers that a framework has put inside its own record.
func (f *Failure) wrapped(headers amqp.Table) {
	f.Redrives, _ = message.Int(headers[message.RedrivesHeader])
	f.Run = message.Text(headers[message.RunHeader])
}

// framework describes how one framework parks a message. Only name and one way
// of recognising it are required.
type framework struct {
	name string

	// A message is the framework's if it has one of the marks, or if claims says so.
	marks  []string
	claims func(*parked) bool

	// Where each fact is kept; the first field that has a value is used.
	origin, errorType, errorText, stack, retries, at []field
	task                                             []field // the job's name, shown when there is no error to show

	// What a redrive removes. A name may end in "*". Counters stay under --keep-retries.
	remove, counters []string
	spare            []string // exceptions to remove
	zero             []field  // counters that the consumer expects to find

	// For what data cannot say. read runs after the fields are read, and restore
	// before any header is removed.
	read    func(*parked, *Failure)
	restore func(*edit)
}

// frameworks are tried in this order. The binder's messages also look like Spring AMQP's,
// and an EasyNetQ envelope is the message whatever headers it has gained, so those come first.
var frameworks = []*framework{
	springCloudStream(), &easyNetQ,
	&celery, &dramatiq, &laravel, &massTransit, &nServiceBus, &rascal, &rebus,
	&sneakers, &springAMQP, &symfony, &watermill, &wolverine,
}

func (fw *framework) recognises(p *parked) bool {
	return slices.ContainsFunc(fw.marks, p.has) || fw.claims != nil && fw.claims(p)
}

// fill adds what the framework knows to what f still lacks.
func (fw *framework) fill(p *parked, f *Failure) {
	f.Framework = cmp.Or(f.Framework, fw.name)
	p.fillText(&f.Origin, fw.origin)
	p.fillText(&f.ErrorType, fw.errorType)
	p.fillText(&f.Error, fw.errorText)
	p.fillText(&f.Stack, fw.stack)
	for _, at := range fw.retries {
		f.count(p.value(at))
	}
	for _, at := range fw.at {
		f.failedAt(p.value(at))
	}
	if fw.read != nil {
		fw.read(p, f)
	}
}
