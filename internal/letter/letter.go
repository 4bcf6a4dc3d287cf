// Package letter is a message as an engineer on call sees it: where it failed
// and why, whether a filter selects it, and which others failed the same way.
package letter

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// Letter is a message with what its headers say about its failure.
type Letter struct {
	// ID is the message's fingerprint, with "-2", "-3", ... for its identical twins.
	ID      string
	Queue   string // where it was read
	Vhost   string // of that queue
	Message message.Message

	Origin        string // the queue where it failed; "" is unknown
	Exchange, Key string // of the original publish, as far as it is recorded
	Reason        message.Reason
	DiedAt        time.Time // zero is unknown
	Deaths        []message.Death
	Failure       framework.Failure
	Redrives      int64

	ReturnsLeft opt.Opt[int64]   // how many more reads it survives under a delivery limit
	Offset      opt.Opt[int64]   // in a stream
	Caveats     []message.Caveat // what another tool's file left open

	parser Parser
	shown  *shown // nil unless Shown made it
}

// Parser makes letters from the messages of a vhost.
type Parser struct {
	Vhost      string
	Frameworks *framework.Reader
	MaxBody    int64 // the most that a body is decompressed to; 0 is DefaultMaxBody
	Schemas    payload.Catalog
	Redaction  *Redaction
}

// Parse describes a message that was read from queue. It leaves ID empty.
func (p Parser) Parse(queue string, m message.Message) *Letter {
	l := &Letter{
		Queue: queue, Vhost: p.Vhost, Message: m, Exchange: m.Exchange, Key: m.Key,
		Deaths: m.Deaths(), Failure: p.Frameworks.Read(queue, m), parser: p,
	}
	l.Origin, l.Reason, l.Redrives = l.Failure.Origin, l.Failure.Reason, l.Failure.Redrives
	if death, ok := l.deathAtOrigin(); ok {
		l.Reason, l.DiedAt = death.Reason, death.Time
		if l.Failure.Ambiguous == "" {
			l.Origin = death.Queue
		}
		if len(death.Keys) > 0 {
			l.Exchange, l.Key = death.Exchange, death.Keys[0]
		}
	} else if l.Origin != "" { // Its present exchange and key are those that it was parked with.
		l.Exchange, l.Key = "", l.Origin
	}
	if !l.Failure.At.IsZero() {
		l.DiedAt = l.Failure.At
	}
	if l.Failure.HasAddress {
		l.Exchange, l.Key = l.Failure.Exchange, l.Failure.Key
	}
	return l
}

// Parser is the one that made the letter. It makes the same again from Queue and Message, but for what only the read
// knew: ID, ReturnsLeft, Offset and Caveats.
func (l *Letter) Parser() Parser { return l.parser }

// deathAtOrigin picks the death that tells where the letter failed. It is the newest that was not an expiry, since
// those are mostly waits in a retry lane, or else the newest of all. Deaths in the queue that holds the letter do not
// count. Where a framework names the origin, only deaths there do.
func (l *Letter) deathAtOrigin() (message.Death, bool) {
	counts := func(d message.Death) bool { return d.Queue != l.Queue && d.Queue == cmp.Or(l.Failure.Origin, d.Queue) }
	i := slices.IndexFunc(l.Deaths, func(d message.Death) bool { return counts(d) && d.Reason != message.Expired })
	if i < 0 {
		i = slices.IndexFunc(l.Deaths, counts)
	}
	if i < 0 {
		return message.Death{}, false
	}
	return l.Deaths[i], true
}

// SentBy reports whether it is a copy that this run published, and that has failed again.
func (l *Letter) SentBy(run string) bool { return l.Failure.Run == run }

// DeathCount is how often the broker has dead-lettered it, in any queue.
func (l *Letter) DeathCount() (count int64) {
	for _, d := range l.Deaths {
		count += d.Count
	}
	return count
}

// ErrorText is the error that its consumer recorded, or "".
func (l *Letter) ErrorText() string {
	if f := l.Failure; !strings.HasPrefix(f.Error, f.ErrorType) {
		return f.ErrorType + ": " + f.Error
	}
	return l.Failure.Error
}
