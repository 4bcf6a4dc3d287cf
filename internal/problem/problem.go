// Package problem holds the errors that people read: what failed, why, and
// what to do next. Their kind becomes an exit code in one place.
package problem

import (
	"errors"
	"fmt"
	"strings"
)

// Kind says how a command ended.
type Kind int

// The kinds. Only Partial means that something changed.
const (
	Failed Kind = iota
	Usage
	Refused
	Partial
)

// Error is a cause with its next steps.
type Error struct {
	Kind  Kind
	Cause error
	Next  []string // one line each
}

// New returns an error of a kind; format works as in fmt.Errorf.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Errorf(format, args...)}
}

// Then adds a next step.
func (e *Error) Then(format string, args ...any) *Error {
	e.Next = append(e.Next, fmt.Sprintf(format, args...))
	return e
}

func (e *Error) Error() string {
	return strings.Join(append([]string{e.Cause.Error()}, e.Next...), "\n  ")
}

func (e *Error) Unwrap() error { return e.Cause }

// KindOf returns the kind of err; an error from elsewhere is Failed.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Failed
}

// With adds lines to an error, and keeps its kind.
func With(err error, lines ...string) error {
	if len(lines) == 0 {
		return err
	}
	return &Error{Kind: KindOf(err), Cause: err, Next: lines}
}
