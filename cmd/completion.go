package cmd

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// completionTimeout is as long as a shell may seem to hang after Tab.
const completionTimeout = 2 * time.Second

// addCompletions lets the shell complete names, in c and the commands below it.
// A command's usage line says what its first argument is.
func (a *app) addCompletions(c *cobra.Command) {
	queues, exchanges := a.askBroker(queueNames), a.askBroker(inspect.Exchanges)
	contexts := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(a.contextNames(), typed)
	}
	for flag, names := range map[string]cobra.CompletionFunc{
		"to-queue": queues, "to-exchange": exchanges, "vhost": a.askBroker(inspect.Vhosts), "context": contexts,
	} {
		if c.Flags().Lookup(flag) != nil || c.PersistentFlags().Lookup(flag) != nil {
			_ = c.RegisterFlagCompletionFunc(flag, names) // fails only if the command has its own
		}
	}
	var first cobra.CompletionFunc
	switch argument := strings.Trim(append(strings.Fields(c.Use), "")[1], "[]"); {
	case c.HasParent() && c.Parent().Name() == "context":
		if c.Name() == "use" || c.Name() == "show" {
			first = contexts
		}
	case argument == "QUEUE":
		first = queues
	case argument == "EXCHANGE":
		first = exchanges
	case argument == "NAME":
		first = a.askBroker(queueNames, inspect.Exchanges)
	}
	if first != nil && c.ValidArgsFunction == nil {
		c.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return offer(nil, typed)
			}
			return first(c, args, typed)
		}
	}
	for _, sub := range c.Commands() {
		a.addCompletions(sub)
	}
}

// askBroker completes from the management API. Tab is no place for errors, so it then offers nothing.
func (a *app) askBroker(lists ...func(context.Context, *inspect.Client) ([]string, error)) cobra.CompletionFunc {
	return func(c *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(c.Context(), completionTimeout)
		defer cancel()
		var names []string
		if client, err := a.connect(ctx); err == nil {
			for _, list := range lists {
				listed, _ := list(ctx, client)
				names = append(names, listed...)
			}
		}
		return offer(names, typed)
	}
}

// offer leaves out names that a terminal or a completion script would act on.
func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || !strings.HasPrefix(name, typed) || safe.Line(name) != name ||
			strings.ContainsAny(name, "$`<>")
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func queueNames(ctx context.Context, client *inspect.Client) (names []string, err error) {
	counts, err := inspect.Counts(ctx, client, 0)
	for _, q := range counts.Queues {
		names = append(names, q.Name)
	}
	return names, err
}
