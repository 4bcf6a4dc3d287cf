// Package effect is what a read or a run did to the broker, beyond the moves that
// it was asked for. Every result and every error carries its effects, and the
// summary, the JSON, the journal and the exit code are all made from them.
package effect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Kind says what happened. The values are part of the JSON output and of journals.
type Kind string

// The kinds that change the broker and lose nothing.
const (
	LimitLifted Kind = "limit_lifted" // a policy took a delivery limit away
	Renewed     Kind = "renewed"      // copies that are provably the same took the place of messages
	Rotated     Kind = "rotated"      // such copies did, at the back, so that a deep queue could be read
	PutBack     Kind = "put_back"     // copies that may differ did, which was all that could save them
	Reordered   Kind = "reordered"    // messages may have moved to the back, or among others
	Delayed     Kind = "delayed"      // a delayed retry hides what went back
	Overfilled  Kind = "overfilled"   // a queue may be past its length limit
	Stranded    Kind = "stranded"     // messages may stay unacked until an election
	AttemptUsed Kind = "attempt_used" // their consumer's framework takes a return for a failed attempt
	Rescued     Kind = "rescued"      // saved to a file, in case a limit that is unknown has deleted them
)

// The kinds after which messages may be gone, or there twice.
const (
	Deleted    Kind = "deleted"    // by the broker, at a delivery limit or a length limit
	Endangered Kind = "endangered" // the broker may have deleted them
	InDoubt    Kind = "in_doubt"   // a copy may have arrived while its original stayed
)

// The kinds that change nothing in the broker.
const (
	NotRenewed    Kind = "not_renewed"    // they went back short of returns
	JournalFailed Kind = "journal_failed" // a journal, a record or a rescue file is missing or incomplete
)

// Effect is one thing that happened to one queue.
type Effect struct {
	Kind  Kind   `json:"kind"`
	Queue string `json:"queue"`
	Count int    `json:"count,omitempty"` // of messages; 0 where it has none, or none is known
	File  string `json:"file,omitempty"`  // which holds those that were saved
	Text  string `json:"text"`

	IDs []string `json:"-"` // of the messages that are in doubt
}

// List is effects in the order in which they are told.
type List []Effect

// Add appends an effect, and writes its text as fmt.Sprintf does.
func (l *List) Add(e Effect, format string, args ...any) {
	e.Text = fmt.Sprintf(format, args...)
	*l = append(*l, e)
}

// Has reports whether any effect is of one of the kinds.
func (l List) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(l, func(e Effect) bool { return slices.Contains(kinds, e.Kind) })
}

// Harmed reports whether messages may be gone, or there twice.
func (l List) Harmed() bool { return l.Has(Deleted, Endangered, InDoubt) }

// InDoubt returns the sorted ids of the messages that may be there twice. It is never nil.
func (l List) InDoubt() []string {
	ids := []string{}
	for _, e := range l {
		ids = append(ids, e.IDs...)
	}
	slices.Sort(ids)
	return ids
}

// Changed reports whether the broker may be other than it was, apart from counts of deliveries.
// A kind is a change unless it is known to be none.
func (l List) Changed() bool {
	return slices.ContainsFunc(l, func(e Effect) bool { return e.Kind != NotRenewed && e.Kind != JournalFailed })
}

// Nothing says that no message was moved, and claims more only where the effects allow.
func (l List) Nothing() string {
	if l.Changed() {
		return "no message was moved, but reading had effects"
	}
	return "nothing was changed"
}

// Lines are the effects in words.
func (l List) Lines() (lines []string) {
	for _, e := range l {
		lines = append(lines, e.Text)
	}
	return lines
}

// carrier is an error with the effects of the work that it ended.
type carrier struct {
	cause   error
	effects List
}

func (c *carrier) Unwrap() error { return c.cause }

func (c *carrier) Error() string {
	return strings.Join(append([]string{c.cause.Error()}, c.effects.Lines()...), "\n  ")
}

// Carry returns err with effects, which its text then tells too. After harm its
// kind is Partial, since Failed and Refused say that nothing changed.
func Carry(err error, effects List) error {
	if err == nil || len(effects) == 0 {
		return err
	}
	if effects.Harmed() {
		err = &problem.Error{Kind: problem.Partial, Cause: err}
	}
	return &carrier{err, effects}
}

// Split undoes Carry, for a caller that shows the effects apart from the error.
func Split(err error) (effects List, cause error) {
	if c, ok := errors.AsType[*carrier](err); ok {
		return c.effects, c.cause
	}
	return nil, err
}
