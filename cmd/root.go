// Package cmd is bolthole's command line: one file for each command.
package cmd

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// app is what every command shares: its streams and the global flags.
type app struct {
	in       io.Reader
	out, err io.Writer

	connection connectionFlags
	force      bool
	output     string
	reading    inspect.Request // the UI's schemas and redactions
}

// Main runs bolthole with the process's arguments and returns its exit code.
func Main() int {
	// A dropped SSH session (SIGHUP) or a closed pipe must not end the process
	// while it holds messages: the first stops the run, the second fails a write.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	began := false
	root.PersistentPreRunE = func(c *cobra.Command, args []string) error {
		if err := checkStrayURL(c, args); err != nil {
			return err
		}
		// Cobra checks these after this hook; here their errors count as usage.
		if err := c.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := c.ValidateFlagGroups(); err != nil {
			return err
		}
		began = true
		return a.checkOutput(c)
	}
	c, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		err = problem.New(problem.Usage, "%s", hidePasswords(err.Error())).Then("See: %s --help", c.CommandPath())
	}
	return a.exit(ctx, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bolthole",
		Short: "See what is wrong with RabbitMQ, read dead letters safely and redrive them",
		Long: `See what is wrong with RabbitMQ, read dead letters safely and redrive them.

With no command, bolthole opens its terminal UI.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          a.runUI,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)

	flags := root.PersistentFlags()
	a.connection.register(flags)
	flags.BoolVar(&a.force, "force", false,
		"read a queue even where reading could delete messages; endangered ones go to a rescue file")
	flags.StringVarP(&a.output, "output", "o", "text", "output format: text or json; some commands have more")

	registerBodies(root.Flags(), &a.reading)

	addGroup(root, "See", a.queuesCommand(), a.describeCommand(), a.graphCommand(), a.peekCommand(), a.tapCommand())
	addGroup(root, "Understand", a.triageCommand(), a.doctorCommand(), a.findCommand(), a.routeCommand())
	addGroup(root, "Change", a.fixCommand(), a.redriveCommand(), a.dropCommand(), a.importCommand(), a.publishCommand())
	addGroup(root, "Review", a.historyCommand(), a.undoCommand(), a.resumeCommand(), a.exportCommand())
	root.AddCommand(a.contextCommand(), a.demoCommand(), a.versionCommand())
	addManualCommand(root)
	a.addCompletions(root)
	return root
}

// addGroup adds commands that the help lists under one heading.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, c := range commands {
		c.GroupID = title
	}
	root.AddCommand(commands...)
}
