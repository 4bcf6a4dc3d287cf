// Package repair holds the changes that bolthole can make to a broker's settings. Each is one value, from which come
// the command that a person could paste, the plan, the entry in the journal and the action.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// Step is one change. None deletes a message or a queue.
type Step interface {
	// Command does the same from a shell on a node.
	Command() string
	Changes() []journal.Change
	// check says why the step must not be taken on the broker as it is now. It changes nothing.
	check(context.Context, *broker.Client) error
	apply(context.Context, *broker.Client) error
}

// Steps are taken in order.
type Steps []Step

// Command is that of each step on a line, but a policy shares the line of the route that it leads to, since it is safe
// only once that exists.
func (steps Steps) Command() string {
	var text strings.Builder
	for i, step := range steps {
		if i > 0 && is[Declare](steps[i-1]) && is[SetPolicy](step) {
			text.WriteString(" && ")
		} else if i > 0 {
			text.WriteString("\n")
		}
		text.WriteString(step.Command())
	}
	return text.String()
}

func is[S Step](step Step) bool {
	_, ok := step.(S)
	return ok
}

// With adds the steps that are not there yet.
func (steps Steps) With(more Steps) Steps {
	for _, step := range more {
		if !slices.ContainsFunc(steps, func(other Step) bool { return other.Command() == step.Command() }) {
			steps = append(steps, step)
		}
	}
	return steps
}

// Changes are those of all the steps.
func (steps Steps) Changes() []journal.Change {
	changes := []journal.Change{}
	for _, step := range steps {
		changes = append(changes, step.Changes()...)
	}
	return changes
}

// Lasting reports whether any step changes what a definitions file holds.
func (steps Steps) Lasting() bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return is[SetPolicy](s) || is[Declare](s) })
}

// Check refuses steps that could lose a message, or that the user is known not to be allowed.
func (steps Steps) Check(ctx context.Context, c *broker.Client) error {
	for _, step := range steps {
		if err := step.check(ctx, c); err != nil {
			return steps.handOver(err)
		}
	}
	return nil
}

// handOver gives a lack of permission the commands for someone who has it.
func (steps Steps) handOver(err error) error {
	if !errors.Is(err, broker.ErrForbidden) {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	refusal := problem.New(problem.Refused, "%s", cause).Then("Someone who may can do it on a node:")
	refusal.Next = append(refusal.Next, strings.Split(steps.Command(), "\n")...)
	return refusal
}

// Result is what Run did.
type Result struct {
	Taken      Steps
	Unrecorded error // the journal's failure
}

// Run takes the steps as one run in the history. Once all are taken, it calls settle, whose error is the run's.
func (steps Steps) Run(
	ctx context.Context, c *broker.Client, start journal.Start, settle func() error,
) (r Result, err error) {
	if err := c.MayChange(); err != nil {
		return r, err
	}
	start.Changes = steps.Changes()
	run := transfer.New(transfer.Options{Run: start})
	err = run.Begin()
	for i := 0; err == nil && i < len(steps); i++ {
		// Ctrl-C waits for the answer, or nobody would know whether the step was taken.
		if err = ctx.Err(); err == nil {
			err = steps[i:].handOver(steps[i].apply(context.WithoutCancel(ctx), c))
		}
		if err == nil {
			r.Taken = steps[:i+1]
		}
	}
	if err == nil {
		err = settle()
	} else if len(r.Taken) > 0 {
		err = fmt.Errorf("only %d of its %d steps were taken: %w", len(r.Taken), len(steps), err)
	}
	end := journal.End{Outcome: journal.Done}
	if err != nil {
		end.Outcome, end.Error = journal.Failed, err.Error()
	}
	if err != nil && len(r.Taken) > 0 {
		end.Outcome, err = journal.Partial, &problem.Error{Kind: problem.Partial, Cause: err}
	}
	run.Finish(end)
	r.Unrecorded = run.JournalErr()
	return r, err
}
