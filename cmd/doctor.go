package cmd

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/view"
)

var failLevels = map[string]doctor.Severity{"warning": doctor.Warning, "critical": doctor.Critical}

type doctorOptions struct {
	file      definitionsFlags
	failOn    string
	allVhosts bool
	ignore    []string
}

func (a *app) doctorCommand() *cobra.Command {
	var opts doctorOptions
	c := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is wrong, with the evidence and a fix",
		Long: `Say what is wrong with the vhost and its cluster, worst first.

Each finding has one cause, the evidence in numbers, and commands to paste.
A check that lacks data or permission is listed as skipped. doctor only asks
the management API: it reads no message and changes nothing.

The exit code is 5 if any finding is at or above --fail-on. Findings that
--ignore or the context names are only counted.`,
		Example: `  bolthole doctor
  bolthole doctor --all-vhosts --fail-on warning --ignore 'no-consumers:batch.*'
  bolthole doctor --definitions definitions.json -o json`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return a.runDoctor(c.Context(), &opts) },
	}
	c.Flags().StringVar(&opts.failOn, "fail-on", "critical",
		"exit with 5 at a finding of this `SEVERITY` or worse: warning or critical")
	c.Flags().BoolVarP(&opts.allVhosts, "all-vhosts", "A", false, "every vhost that the user may see")
	c.Flags().StringArrayVar(&opts.ignore, "ignore", nil,
		"only count the findings of `CHECK[:SUBJECT]`, where * is any text; may be repeated")
	opts.file.register(c)
	_ = c.RegisterFlagCompletionFunc("fail-on",
		cobra.FixedCompletions(slices.Sorted(maps.Keys(failLevels)), cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (a *app) runDoctor(ctx context.Context, opts *doctorOptions) error {
	level, ok := failLevels[opts.failOn]
	if !ok {
		return problem.New(problem.Usage, "--fail-on cannot be %q", opts.failOn).Then("Use warning or critical.")
	}
	report, vhost, err := a.diagnose(ctx, opts)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		err = a.printJSON(report)
	} else {
		_, err = io.WriteString(a.out, reportText(report, vhost))
	}
	if err == nil && report.Reaches(level) {
		return exitFindings
	}
	return err
}

func (a *app) diagnose(ctx context.Context, opts *doctorOptions) (report *view.Diagnosis, vhost string, err error) {
	ignore, err := a.ignored(opts.ignore)
	if err != nil {
		return nil, "", err
	}
	file, err := a.definitions(&opts.file, opts.allVhosts)
	if err != nil {
		return nil, "", err
	} else if file != nil {
		a.warnEach(file.Warnings)
		return file.Diagnose(ignore...), file.Vhost, nil
	}
	client, err := a.connectAcross(ctx, opts.allVhosts)
	if err != nil {
		return nil, "", err
	}
	report, err = inspect.Diagnose(ctx, client, ignore...)
	return report, client.Vhost(), err
}

// ignored are the rules of the context and of the flags. A misspelt check would page someone, so it is an error.
func (a *app) ignored(flags []string) ([]config.Ignore, error) {
	settings, err := config.Resolve(a.connection.given())
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err)
	}
	rules := settings.Ignore
	for _, text := range flags {
		check, subject, narrowed := strings.Cut(text, ":")
		if narrowed && subject == "" {
			return nil, problem.New(problem.Usage, "--ignore %s names no subject after its colon", text)
		}
		rules = append(rules, config.Ignore{Check: check, Subject: subject})
	}
	for _, rule := range rules {
		if err := doctor.CheckName(rule.Check); err != nil {
			return nil, problem.With(err, "It is named by --ignore, or under ignore in the context.")
		}
	}
	return rules, nil
}
