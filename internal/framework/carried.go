package framework

import (
	"cmp"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// A copy that is sent anywhere but to its origin has lost x-death and what its framework wrote, so it carries its
// failure in these headers. All are text.
const (
	carriedPrefix = "x-bolthole-origin"

	originHeader    = carriedPrefix
	exchangeHeader  = carriedPrefix + "-exchange"
	keyHeader       = carriedPrefix + "-key"
	reasonHeader    = carriedPrefix + "-reason"
	errorHeader     = carriedPrefix + "-error"
	errorTypeHeader = carriedPrefix + "-error-type"
	diedHeader      = carriedPrefix + "-died"
	frameworkHeader = carriedPrefix + "-framework"
	traitsHeader    = carriedPrefix + "-traits"
	movedToHeader   = carriedPrefix + "-moved-to" // queues, one a line
)

// The bounds keep a copy's headers within a frame.
const longestCarriedError, mostCarriedQueues = 4 << 10, 16

func (f *Failure) traits() map[string]*bool {
	return map[string]*bool{
		"key-is-queue": &f.KeyIsQueue, "needs-target": &f.NeedsTargetHeader, "rejects": &f.RetriesByRejecting,
	}
}

// Carry writes the failure into the headers of a copy that goes to these queues.
func (f Failure) Carry(headers amqp.Table, to []string) {
	var traits []string
	for name, set := range f.traits() {
		if *set {
			traits = append(traits, name)
		}
	}
	slices.Sort(traits)
	texts := map[string]string{
		originHeader: f.Origin, exchangeHeader: f.Exchange, keyHeader: f.Key, reasonHeader: string(f.Reason),
		errorHeader: shortened(f.Error), errorTypeHeader: shortened(f.ErrorType), frameworkHeader: f.Framework,
		traitsHeader:  strings.Join(traits, " "),
		movedToHeader: strings.Join(to[:min(len(to), mostCarriedQueues)], "\n"),
	}
	if !f.At.IsZero() {
		texts[diedHeader] = f.At.UTC().Format(time.RFC3339Nano)
	}
	for name, text := range texts {
		if text != "" {
			headers[name] = text
		}
	}
}

func shortened(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), longestCarriedError)], "")
}

// RemoveCarried takes out what Carry wrote.
func RemoveCarried(headers amqp.Table) {
	if _, carries := headers[originHeader]; !carries {
		return
	}
	for name := range headers {
		if strings.HasPrefix(name, carriedPrefix) {
			delete(headers, name)
		}
	}
}

// takeCarried replaces what was read from a message with the failure that it carries, unless it has failed again since.
// In the queue that it was moved to, a framework's origin is only inferred from how it got there.
func (p *parked) takeCarried(f *Failure) {
	origin := p.header(originHeader)
	if origin == "" || origin == p.queue {
		return
	}
	arrived := slices.Contains(strings.Split(p.header(movedToHeader), "\n"), p.queue)
	parkedSince := !arrived && (f.Ambiguous != "" || f.Origin != "" && f.Origin != origin)
	diedSince := slices.ContainsFunc(p.Deaths(), func(d message.Death) bool {
		return d.Queue != p.queue && p.isFailure(d)
	})
	if parkedSince || diedSince {
		return
	}
	f.Origin, f.Ambiguous, f.Reason, f.Moved = origin, "", message.Reason(p.header(reasonHeader)), true
	f.setAddress(p.header(exchangeHeader), p.header(keyHeader))
	f.Error, f.ErrorType = p.header(errorHeader), p.header(errorTypeHeader)
	f.Framework = cmp.Or(p.header(frameworkHeader), f.Framework)
	f.At, _ = time.Parse(time.RFC3339Nano, p.header(diedHeader)) // Without it the time is unknown.
	for name, set := range f.traits() {
		*set = slices.Contains(strings.Fields(p.header(traitsHeader)), name)
	}
}
