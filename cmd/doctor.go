package cmd

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

var failLevels = map[string]doctor.Severity{"warning": doctor.Warning, "critical": doctor.Critical}

func (a *app) doctorCommand() *cobra.Command {
	var failOn string
	var allVhosts bool
	c := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is wrong, with the evidence and a fix",
		Long: `Say what is wrong with the vhost and its cluster, worst first.

Each finding has one cause, the evidence in numbers, and commands to paste.
A check that lacks data or permission is listed as skipped. doctor only asks
the management API: it reads no message and changes nothing.

The exit code is 5 if any finding is at or above --fail-on.`,
		Example: `  bolthole doctor
  bolthole doctor --all-vhosts --fail-on warning -o json`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return a.runDoctor(c.Context(), failOn, allVhosts) },
	}
	c.Flags().StringVar(&failOn, "fail-on", "critical",
		"exit with 5 at a finding of this `SEVERITY` or worse: warning or critical")
	c.Flags().BoolVarP(&allVhosts, "all-vhosts", "A", false, "every vhost that the user may see")
	_ = c.RegisterFlagCompletionFunc("fail-on",
		cobra.FixedCompletions(slices.Sorted(maps.Keys(failLevels)), cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (a *app) runDoctor(ctx context.Context, failOn string, allVhosts bool) error {
	level, ok := failLevels[failOn]
	if !ok {
		return problem.New(problem.Usage, "--fail-on cannot be %q", failOn).Then("Use warning or critical.")
	}
	client, err := a.connectAcross(ctx, allVhosts)
	if err != nil {
		return err
	}
	report, err := inspect.Diagnose(ctx, client)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		err = a.printJSON(report)
	} else {
		_, err = io.WriteString(a.out, reportText(report, client.Vhost()))
	}
	if err == nil && report.Reaches(level) {
		return exitFindings
	}
	return err
}
