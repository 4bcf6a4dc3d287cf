package cmd

import (
	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// definitionsFlags let a command answer from a file, with no broker.
type definitionsFlags struct {
	command       *cobra.Command
	path, version string
}

func (f *definitionsFlags) register(c *cobra.Command) {
	f.command = c
	c.Flags().StringVar(&f.path, "definitions", "", "answer from the definitions `FILE`, and reach no broker")
	c.Flags().StringVar(&f.version, "broker-version", "",
		"with --definitions, go by RabbitMQ `VERSION` (default: the file's)")
}

// definitions returns nil if the command is to ask a broker. Of the connection's settings only --vhost applies.
func (a *app) definitions(f *definitionsFlags, allVhosts bool) (*inspect.Definitions, error) {
	flags, given := f.command.Flags(), a.connection.given()
	switch {
	case !flags.Changed("definitions") && flags.Changed("broker-version"):
		return nil, problem.New(problem.Usage, "--broker-version needs --definitions; a broker gives its own")
	case !flags.Changed("definitions"):
		return nil, nil
	case given["url"]+given["api"] != "":
		return nil, problem.New(problem.Usage, "--definitions reaches no broker, so it takes neither --url nor --api")
	case allVhosts && given["vhost"] != "":
		return nil, errEveryVhostAndOne
	case allVhosts:
		return inspect.ReadDefinitions(f.path, new(inspect.AllVhosts), f.version)
	case given["vhost"] != "":
		return inspect.ReadDefinitions(f.path, new(given["vhost"]), f.version)
	}
	if err := checkNotEmpty(given); err != nil {
		return nil, err
	}
	return inspect.ReadDefinitions(f.path, nil, f.version)
}
