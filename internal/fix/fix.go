// Package fix applies what doctor proposes, and takes back a policy that a run has set. A plan comes first.
package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/transfer"
)

// DefaultWait outlasts the statistics' lag several times over.
const DefaultWait = 30 * time.Second

// Request names the findings to fix.
type Request struct {
	Check    string
	Subjects []string
	Wait     time.Duration // for the findings to go
}

// Prepare plans the fix of findings in the client's vhost.
func Prepare(ctx context.Context, c *broker.Client, req Request) (*Plan, error) {
	if err := doctor.CheckName(req.Check); err != nil {
		return nil, err
	}
	findings, gap, err := examine(ctx, c, req.Check)
	if err != nil {
		return nil, err
	}
	subjects := human.Few(req.Subjects)
	p := &Plan{
		client: c, title: fmt.Sprintf("Fix %s on %s", req.Check, subjects), done: "Applied the fix for " + subjects,
		command: doctor.FixCommand(req.Check, req.Subjects, c.CommandFlags()),
		start: func() journal.Start {
			start := transfer.NewRun(c, "fix", subjects)
			start.Target = req.Check
			return start
		},
		again: func(ctx context.Context) (*Plan, error) { return Prepare(ctx, c, req) },
		await: func(ctx context.Context) error { return req.await(ctx, c, gap) },
	}
	for _, subject := range req.Subjects {
		own := slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Subject != subject })
		if len(own) == 0 {
			return nil, notFound(c, req.Check, subject, findings, gap)
		}
		at := slices.IndexFunc(own, func(f doctor.Finding) bool { return len(f.Steps) > 0 })
		if at < 0 {
			return nil, problem.New(problem.Refused, "no setting that bolthole can change fixes %s on %s",
				req.Check, subject).Then("%s", own[0].Advice).Then("%s", own[0].Fix)
		}
		if own[at].Eases {
			req.Wait = 0
			p.warnings = append(p.warnings, "this only limits the harm: the finding on "+subject+" stays until its "+
				"consumer is changed")
		}
		p.steps = p.steps.With(own[at].Steps)
		p.notes = append(p.notes, subject+": "+own[at].Summary, own[at].Advice)
	}
	if p.steps.Lasting() {
		p.warnings = append(p.warnings, "a definitions import, an operator or a deployment may put the old settings "+
			"back, so make the same change where they are kept")
	}
	return p, p.steps.Check(ctx, c)
}

func examine(ctx context.Context, c *broker.Client, check string) (findings []doctor.Finding, gap string, err error) {
	facts, err := doctor.Gather(ctx, c)
	if err != nil {
		return nil, "", err
	}
	findings, gap = doctor.Examine(facts, check)
	return findings, gap, nil
}

func notFound(c *broker.Client, check, subject string, findings []doctor.Finding, gap string) error {
	err := problem.New(problem.Failed, "%s finds nothing on %q in vhost %q now, so nothing was changed",
		check, subject, c.Vhost())
	var others []string
	for _, f := range findings {
		others = append(others, f.Subject)
	}
	if len(others) > 0 {
		err = err.Then("It does on: %s", human.Few(others))
	}
	if gap != "" {
		err = err.Then("It could not see everything: %s", gap)
	}
	command := append([]string{"bolthole", "doctor"}, c.CommandFlags()...)
	return err.Then("See what is wrong: %s", safe.Command(command...))
}

// await runs the check again until its findings are gone. They do not count as gone if it can see less than before.
func (r Request) await(ctx context.Context, c *broker.Client, gapBefore string) error {
	for deadline := time.Now().Add(r.Wait); ; {
		began := time.Now()
		findings, gap, err := examine(ctx, c, r.Check)
		at := slices.IndexFunc(findings, func(f doctor.Finding) bool { return slices.Contains(r.Subjects, f.Subject) })
		switch {
		case err != nil:
			return fmt.Errorf("the check could not be made again: %w", err)
		case at < 0 && strings.Contains(gapBefore, gap):
			return nil
		case time.Now().Before(deadline):
		case at < 0:
			return fmt.Errorf("whether it has helped is unknown: %s", gap)
		default:
			return fmt.Errorf("the fix is applied, but %s still holds on %s: %s", r.Check, findings[at].Subject,
				findings[at].Summary)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(time.Second, 2*time.Since(began))): // A large broker gets time to rest.
		}
	}
}
