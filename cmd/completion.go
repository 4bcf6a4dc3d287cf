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
// A command's usage line says what its arguments are.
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
	var byArgument []cobra.CompletionFunc
	arguments := strings.Fields(c.Use)[1:]
	for _, argument := range arguments {
		byArgument = append(byArgument, map[string]cobra.CompletionFunc{
			"QUEUE": queues, "EXCHANGE": exchanges, "NAME": a.askBroker(queueNames, inspect.Exchanges),
		}[strings.Trim(argument, "[].")])
	}
	if c.HasParent() && c.Parent().Name() == "context" {
		byArgument = nil
		if c.Name() == "use" || c.Name() == "show" {
			byArgument = append(byArgument, contexts)
		}
	}
	completes := slices.ContainsFunc(byArgument, func(f cobra.CompletionFunc) bool { return f != nil })
	if completes && c.ValidArgsFunction == nil {
		c.ValidArgsFunction = completeArguments(byArgument, strings.Contains(c.Use, "..."))
	}
	for _, sub := range c.Commands() {
		a.addCompletions(sub)
	}
}

// completeArguments completes each argument in its own way, if it has one. Where the last repeats, a name that has been
// given is not offered again.
func completeArguments(byArgument []cobra.CompletionFunc, repeats bool) cobra.CompletionFunc {
	return func(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		at := len(args)
		if repeats {
			at = min(at, len(byArgument)-1)
		}
		if at >= len(byArgument) || byArgument[at] == nil {
			return offer(nil, typed)
		}
		names, directive := byArgument[at](c, args, typed)
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args[at:], name) }), directive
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
