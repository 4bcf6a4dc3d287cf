package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

func (a *app) contextCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "context",
		Short: "Save brokers by name, and see where each setting comes from",
		Long: `Save brokers by name, and see where each setting comes from.

Contexts live in ~/.config/bolthole/config.yaml, or the file that BOLTHOLE_CONFIG names.`,
		Args: cobra.NoArgs,
		RunE: a.listContexts,
	}
	c.AddCommand(
		&cobra.Command{Use: "list", Short: "List the saved contexts", Args: cobra.NoArgs, RunE: a.listContexts},
		&cobra.Command{
			Use: "use NAME", Short: "Make a context the default", Args: cobra.ExactArgs(1), RunE: a.useContext,
		},
		a.addContextCommand(),
		&cobra.Command{
			Use:   "show [NAME]",
			Short: "Show the settings in effect and their sources, without connecting",
			Args:  cobra.MaximumNArgs(1),
			RunE:  a.showContext,
		},
	)
	return c
}

type contextRow struct {
	Name     string   `json:"name"`
	Current  bool     `json:"current"`
	URL      []string `json:"url"`
	Vhost    string   `json:"vhost"`
	ReadOnly bool     `json:"read_only"`
	Colour   string   `json:"colour"`
}

func (a *app) listContexts(*cobra.Command, []string) error {
	names, current, err := config.Contexts()
	if err != nil {
		return problem.New(problem.Usage, "%w", err)
	}
	rows, text := []contextRow{}, newTable("", "NAME", "URL", "VHOST", "ACCESS", "COLOUR")
	for _, name := range names {
		s, err := resolve(map[string]string{"context": name})
		if err != nil {
			return err
		}
		rows = append(rows, contextRow{name, name == current, s.AMQP, s.Vhost, s.ReadOnly, s.Colour})
		marker, access := "", "read-write"
		if name == current {
			marker = "*"
		}
		if s.ReadOnly {
			access = "read-only"
		}
		text.add(marker, name, strings.Join(s.AMQP, ","), s.Vhost, access, s.Colour)
	}
	if current != "" && !slices.Contains(names, current) {
		a.warn("the default context %q is not among them; choose one with: bolthole context use NAME", current)
	}
	switch {
	case a.wantsJSON():
		return a.printJSON(struct {
			view.Versioned
			Contexts []contextRow `json:"contexts"`
		}{Contexts: rows})
	case len(rows) == 0:
		fmt.Fprintln(a.err, "No contexts yet. Add one with: bolthole context add NAME --url URL")
		return nil
	}
	return text.print(a.out)
}

func (a *app) showContext(_ *cobra.Command, args []string) error {
	flags := a.connection.given()
	if len(args) > 0 {
		flags["context"] = args[0]
	}
	s, err := resolve(flags)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			view.Versioned
			Settings []config.Value `json:"settings"`
			Notes    []string       `json:"notes"`
		}{Settings: s.Values, Notes: append([]string{}, s.Notes...)})
	}
	text := newTable("SETTING", "VALUE", "FROM")
	for _, v := range s.Values {
		text.add(v.Key, v.Text, v.Source)
	}
	if err := text.print(a.out); err != nil {
		return err
	}
	for _, note := range s.Notes {
		fmt.Fprintln(a.err, safe.Line(note))
	}
	if len(s.API) == 0 {
		fmt.Fprintln(a.err, "The management API cannot be guessed from that port. Give it with --api.")
	}
	return nil
}

func (a *app) useContext(_ *cobra.Command, args []string) error {
	if err := config.Use(args[0]); err != nil {
		return saveProblem(err)
	}
	if s, err := resolve(nil); err == nil {
		byVariable := func(v config.Value) bool { return v.Key == "url" && strings.HasPrefix(v.Source, "BOLTHOLE_") }
		if slices.ContainsFunc(s.Values, byVariable) || s.Context != args[0] {
			a.warn("BOLTHOLE_* variables in this shell override it; see: bolthole context show")
		}
	}
	return a.reportSaved(args[0], fmt.Sprintf("The default context is now %s.", args[0]))
}

func (a *app) addContextCommand() *cobra.Command {
	own := pflag.NewFlagSet("add", pflag.ContinueOnError)
	own.String("password-env", "", "read the password from the variable `NAME`")
	own.String("password-command", "", "get the password by running `COMMAND`")
	own.String("token-env", "", "read an OAuth 2 token from the variable `NAME`")
	own.String("token-command", "", "get an OAuth 2 token by running `COMMAND`")
	own.String("colour", "",
		"mark the context in the UI with `COLOUR`: red, yellow, green, cyan, blue, magenta or #rrggbb")
	c := &cobra.Command{
		Use:   "add NAME",
		Short: "Save the connection flags under a name",
		Long:  "Save the connection flags under a name. The first context becomes the default.",
		Example: `  bolthole context add prod --url amqps://oncall@mq.example.com/orders \
    --password-command 'pass show rabbitmq/prod' --read-only --colour red`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			settings := a.connection.given()
			maps.Copy(settings, changedFlags(own))
			if cmp.Or(settings["url"], settings["api"]) == "" {
				return problem.New(problem.Usage, "a context needs an address").Then("Give --url, --api or both.")
			}
			path, err := config.Add(args[0], settings)
			if err != nil {
				return saveProblem(err)
			}
			if urlPassword.MatchString(settings["url"]) || urlPassword.MatchString(settings["api"]) {
				a.warn("the URL's password is saved as it is; --password-env, --password-file and --password-command " +
					"avoid that")
			}
			return a.reportSaved(args[0], fmt.Sprintf("Added context %s to %s.", args[0], path))
		},
	}
	c.Flags().AddFlagSet(own)
	return c
}

func (a *app) reportSaved(name, sentence string) error {
	if a.wantsJSON() {
		return a.printJSON(struct {
			view.Versioned
			Context string `json:"context"`
		}{Context: name})
	}
	_, err := fmt.Fprintln(a.out, safe.Line(sentence))
	return err
}

// saveProblem tells a failure of the file system from a mistake in the command.
func saveProblem(err error) error {
	_, onPath := errors.AsType[*fs.PathError](err)
	if _, onRename := errors.AsType[*os.LinkError](err); onPath || onRename {
		return err
	}
	return problem.New(problem.Usage, "%w", err)
}

func resolve(flags map[string]string) (*config.Settings, error) {
	if err := checkNotEmpty(flags); err != nil {
		return nil, err
	}
	settings, err := config.Resolve(flags)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err)
	}
	return settings, nil
}
