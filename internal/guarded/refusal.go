package guarded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bolthole-dev/bolthole/internal/guard"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Refusal is the cause of a read that the guard does not allow.
type Refusal struct {
	Queue, Reason string
	// Liftable says that Options.LiftLimit would take the cause away.
	Liftable bool

	byRecord bool
}

func (r *Refusal) Error() string { return fmt.Sprintf("cannot read %s safely: %s", r.Queue, r.Reason) }

// Liftable returns the refusal in err, if lifting the limit would cure it.
func Liftable(err error) (*Refusal, bool) {
	refusal, ok := errors.AsType[*Refusal](err)
	return refusal, ok && refusal.Liftable
}

func (r *Read) refusal(v guard.Verdict) *problem.Error {
	return &problem.Error{
		Kind: problem.Refused, Cause: &Refusal{Queue: r.name(), Reason: v.Reason, byRecord: v.ByRecord},
	}
}

// withRemedies adds to a refusal the ways in which the user can still read the messages, best first.
func (r *Read) withRemedies(ctx context.Context, e *problem.Error) *problem.Error {
	refusal, _ := errors.AsType[*Refusal](e)
	if r.verdict.ForConsumer {
		return e.Then("Let its consumers take them first.").
			Then("Or read anyway, which also corrects the record of reads if those messages have left: add --force")
	}
	if r.facts.Past.Break != "" {
		e = e.Then("An AMQP 1.0 client can read or remove it. Without a limit, reads show the messages ahead of it.")
	}
	lift, obstacle := r.planLift(ctx)
	refusal.Liftable = obstacle == ""
	if refusal.Liftable {
		e = e.Then("Lift the limit, and read: add --lift-limit").Then("Or lift it yourself:  %s", lift.Command())
	} else {
		e = e.Then("%s", obstacle)
	}
	switch {
	case r.facts.Queue.Type == "":
		e = e.Then("If it is a stream, which reading cannot harm: add --from first")
	case !r.facts.Recorded && r.verdict.Limit.Known:
		e = e.Then("To keep a record of reads, set %s to a folder that is writable.", state.Env)
	case refusal.byRecord && !r.facts.Past.At.IsZero():
		e = e.Then("That is as of a read %s ago. If those messages have left since, "+
			"a read with --force corrects the record.", human.Duration(time.Since(r.facts.Past.At)))
	}
	return e.Then("Or read anyway, keeping endangered messages in a rescue file: add --force")
}
