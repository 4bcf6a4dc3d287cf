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

// TargetHeader names the queue to which a redrive sent a copy. See Failure.NeedsTargetHeader.
const TargetHeader = "x-bolthole-queue"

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
	// NeedsTargetHeader says that, if a copy sent straight to its queue fails again, what the framework records will
	// not identify that queue. Such a copy must carry TargetHeader.
	NeedsTargetHeader bool
	// RetriesByRejecting says that a second failure goes by the queue's dead-letter exchange, though the framework
	// parked this one itself.
	RetriesByRejecting bool

	ErrorType, Error, Stack string
	At                      time.Time // when it was parked; zero is unknown

	// Moved says that the failure is one which a move of ours carried along. Reason is then the broker's, if any.
	Moved  bool
	Reason message.Reason

	Retries    int64
	HasRetries bool

	// What an earlier redrive wrote, from the headers or from the framework's record of them.
	Redrives int64
	Run      string
	target   string

	parkedBy *framework // nil when none is recognised
	// inEnvelope says that the framework wrapped the message, so any x-death tells only what became of the envelope.
	inEnvelope bool
	// hasParkingKey says that the message still has the routing key that the framework parks with.
	hasParkingKey bool
}

// noteRetries takes v as the retry count, unless one is known.
func (f *Failure) noteRetries(v any) {
	if n, ok := message.Int(v); ok && n >= 0 && !f.HasRetries {
		f.Retries, f.HasRetries = n, true
	}
}

// noteTime takes v as the time of the failure, unless one is known.
func (f *Failure) noteTime(v any) {
	if at, ok := asTime(v); ok && f.At.IsZero() {
		f.At = at
	}
}

// noteRedrive reads what an earlier redrive wrote in these headers, if there was one.
func (f *Failure) noteRedrive(headers amqp.Table) {
	if count, _ := message.Int(headers[message.RedrivesHeader]); count > f.Redrives {
		f.Redrives = count
	}
	f.Run = cmp.Or(f.Run, message.Text(headers[message.RunHeader]))
	f.target = cmp.Or(f.target, message.Text(headers[TargetHeader]))
}

// framework describes how one framework parks a message. Only name and one way
// of recognising it are required.
type framework struct {
	name string

	// A message is the framework's if it has one of the marker headers, or if matches says so.
	markers []string
	matches func(*parked) bool

	// Where each fact is kept; the first field that has a value is used.
	origin, errorType, errorText, stack, retries, at []field
	task                                             []field // the job's name, shown when there is no error to show

	// The headers that a redrive removes. A name may end in "*". Counters stay under --keep-retries.
	remove, counters []string
	keep             []string // headers that stay, though a pattern in remove matches them
	zero             []field  // counters that are set to 0, since the consumer expects to find them

	// These do what the lists above cannot express. read runs after the fields are read, restore before any header is
	// removed, and foresee on the copy as it will be sent.
	read    func(*parked, *Failure)
	restore func(*edit)
	foresee func(*forecast)
}

// frameworks are tried in this order. Spring Cloud Stream's messages also look like Spring AMQP's, and an EasyNetQ
// envelope is the message whatever headers it has gained, so those come first. Those that may have to search the body
// come last.
var frameworks = []*framework{
	springCloudStream(), &easyNetQ,
	&brighter, &laravel, &massTransit, &nServiceBus, &rascal, &rebus, &sneakers, &springAMQP, &symfony, &watermill,
	&wolverine,
	&celery, &dramatiq,
}

func (fw *framework) recognises(p *parked) bool {
	return slices.ContainsFunc(fw.markers, p.has) || fw.matches != nil && fw.matches(p)
}

// fill adds what the framework knows to what f still lacks.
func (fw *framework) fill(p *parked, f *Failure) {
	f.Framework = cmp.Or(f.Framework, fw.name)
	p.fillText(&f.Origin, fw.origin)
	p.fillText(&f.ErrorType, fw.errorType)
	p.fillText(&f.Error, fw.errorText)
	p.fillText(&f.Stack, fw.stack)
	for _, at := range fw.retries {
		if !f.HasRetries { // A later field may cost a parse of the body.
			f.noteRetries(p.value(at))
		}
	}
	for _, at := range fw.at {
		f.noteTime(p.value(at))
	}
	if fw.read != nil {
		fw.read(p, f)
	}
}
