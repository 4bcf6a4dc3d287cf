// Package scan goes through a queue, a stream or a file once, and hands out
// the letters that a request selects. It counts what it saw, so that a partial
// scan can say that it was one.
package scan

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/stream"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// The bounds on letters that a caller keeps in memory, where its Request gives none.
const (
	DefaultScan      = 100_000
	DefaultScanBytes = 256 << 20
)

// CheckStart refuses text that Request.From cannot be.
func CheckStart(from string) error {
	_, err := stream.ParseStart(from)
	return err
}

// Request says which messages are meant. Zero values mean no restriction, or the default bound.
type Request struct {
	Queue  string
	Filter *letter.Filter
	IDs    []string
	Only   *IDSet // if not nil, as IDs, for a plan that names many; it is not among the Flags
	Limit  int    // the most that is selected
	// Since and Until select the letters that died at or after the one, and before the other.
	Since, Until time.Time

	// These are for a run that follows an earlier one, and are not among the Flags. Except leaves letters out by their
	// ids, and NotSentBy the copies that some runs sent. Within, if not 0, is how many at the front are covered.
	Except    func(id string) bool
	NotSentBy []string
	Within    int

	// Scan is the most messages that are looked at. ScanBytes is the most that is held at once. With or without them,
	// no more is held than the broker can spare.
	Scan      int
	ScanBytes int64
	MaxBody   int64
	Force     bool   // read a queue that the guard would refuse
	LiftLimit bool   // first take the queue's delivery limit away, with a policy
	Rotate    bool   // go on past what a classic queue can hold, by moving what stays to its back
	From      string // where in a stream to begin

	// Schemas decode the bodies, ahead of those in the client's profile. Redact names fields whose values are hidden in
	// all that is meant for people, beside those that the profile names.
	Schemas payload.SchemaFiles
	Redact  []string
	// Conventions, if not nil, take the place of those in the client's profile.
	Conventions []framework.Convention
	// Progress, if not nil, is called now and then on the scanning goroutine.
	Progress func(scanned, depth int)
	// Notice, if not nil, is told of a wait or a risk before it begins, on the scanning goroutine.
	Notice func(text string)
}

// Selective reports whether some of the messages that are read may be passed over.
func (r Request) Selective() bool {
	return r.Filter != nil || r.named() || r.timed() || r.Except != nil
}

func (r Request) named() bool { return len(r.IDs) > 0 || r.Only != nil }

func (r Request) timed() bool { return !r.Since.IsZero() || !r.Until.IsZero() }

// covers reports whether a time of death is within Since and Until.
func (r Request) covers(died time.Time) bool {
	return !died.Before(r.Since) && (r.Until.IsZero() || died.Before(r.Until))
}

// Flags are the command-line flags that make this selection.
func (r Request) Flags() (flags []string) {
	add := func(set bool, flag ...string) {
		if set {
			flags = append(flags, flag...)
		}
	}
	add(r.Filter != nil, "--filter", r.Filter.String())
	add(len(r.IDs) > 0, "--id", strings.Join(r.IDs, ","))
	add(!r.Since.IsZero(), "--since", r.Since.Format(time.RFC3339Nano))
	add(!r.Until.IsZero(), "--until", r.Until.Format(time.RFC3339Nano))
	add(r.Limit > 0, "--limit", strconv.Itoa(r.Limit))
	add(r.Scan > 0, "--scan", strconv.Itoa(r.Scan))
	add(r.ScanBytes > 0, "--scan-bytes", strconv.FormatInt(r.ScanBytes, 10))
	add(r.MaxBody > 0 && r.MaxBody != letter.DefaultMaxBody, "--max-body", strconv.FormatInt(r.MaxBody, 10))
	add(r.From != "", "--from", r.From)
	add(true, r.Schemas.Flags()...)
	for _, field := range r.Redact {
		add(true, "--redact", field)
	}
	add(r.Rotate, "--rotate")
	add(r.Force, "--force")
	return flags
}

var idFormat = regexp.MustCompile(`^[0-9a-f]{12}(-([2-9]|[1-9][0-9]+))?$`)

func (r Request) check() error {
	for _, id := range r.IDs {
		if !idFormat.MatchString(id) {
			return problem.New(problem.Usage, "%.40q is not an id as peek shows it, such as 9f3c2a1b77d0", id).
				Then("To select by message_id:  --filter 'message_id == \"...\"'")
		}
	}
	if !r.Until.IsZero() && !r.Since.Before(r.Until) {
		return problem.New(problem.Usage, "--since must be earlier than --until")
	}
	if min(int64(r.Limit), int64(r.Scan), r.ScanBytes, r.MaxBody) < 0 {
		return problem.New(problem.Usage, "a limit or a bound is negative")
	}
	return nil
}
