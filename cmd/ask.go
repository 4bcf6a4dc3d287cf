package cmd

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/guarded"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// canAsk reports whether a person is there to answer.
func (a *app) canAsk() bool { return isTerminal(a.in) && isTerminal(a.err) }

// ask returns the line that is typed, without the space around it.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.err, safe.Line(question), " ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n') // the end of input is an answer too
		typed <- line
	}()
	select {
	case line := <-typed:
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		fmt.Fprintln(a.err)
		return "", ctx.Err()
	}
}

// offeringLift runs read. If the guard refuses it, and a person agrees to lift
// the queue's delivery limit, it has the request do that and runs read again.
func (a *app) offeringLift(ctx context.Context, req *inspect.Request, read func() error) error {
	err := read()
	refusal, liftable := guarded.Liftable(err)
	if !liftable || !a.canAsk() {
		return err
	}
	fmt.Fprintln(a.err, "bolthole:", safe.Block(err.Error()))
	answer, err := a.ask(ctx, fmt.Sprintf("Lift the delivery limit of %s now, and go on? [y/N]", refusal.Queue))
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return exitRefused
	}
	req.LiftLimit = true
	return read()
}
