package cmd

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// exitCode is also an error, for a command that has already said all there is to say.
type exitCode int

const (
	exitDone        exitCode = 0
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitPartial     exitCode = 3
	exitRefused     exitCode = 4
	exitFindings    exitCode = 5
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

var exitCodes = map[problem.Kind]exitCode{
	problem.Failed:  exitFailed,
	problem.Usage:   exitUsage,
	problem.Partial: exitPartial,
	problem.Refused: exitRefused,
}

// exit reports a command's error and returns its exit code.
func (a *app) exit(ctx context.Context, err error) int {
	if err == nil {
		return int(exitDone)
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		effects, _ := effect.Split(err)
		for _, line := range effects.Lines() {
			a.warn("%s", line)
		}
		fmt.Fprintln(a.err, "bolthole: interrupted")
		return int(exitInterrupted)
	}
	if !errors.Is(err, syscall.EPIPE) { // a reader such as head has had enough
		fmt.Fprintln(a.err, "bolthole:", safe.Block(err.Error()))
	}
	return int(exitCodes[problem.KindOf(err)])
}
