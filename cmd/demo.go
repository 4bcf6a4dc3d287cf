package cmd

import (
	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui"
)

const everySystem = "all"

func (a *app) demoCommand() *cobra.Command {
	var list, headless bool
	c := &cobra.Command{
		Use:   "demo [SYSTEM]",
		Short: "Try bolthole on a live system that has something wrong with it",
		Long: `Try bolthole on a live system that has something wrong with it.

The demo starts a private RabbitMQ, installing one if need be, and removes it
afterwards. Given both --url and --api it uses that broker instead, in a new
vhost that it deletes afterwards. The environment and contexts never choose
the demo's broker.`,
		Example: `  bolthole demo
  bolthole demo shop
  bolthole demo --list
  bolthole demo orders --headless`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{everySystem},
		RunE: func(c *cobra.Command, args []string) error {
			systems, err := chooseSystems(args)
			switch {
			case err != nil:
				return err
			case list:
				return a.listSystems()
			}
			return a.runDemo(c, systems, headless)
		},
	}
	for _, s := range demo.Systems() {
		c.ValidArgs = append(c.ValidArgs, s.Name)
	}
	c.Flags().BoolVar(&list, "list", false, "describe the systems")
	c.Flags().BoolVar(&headless, "headless", false, "print the connection settings and keep running, without the UI")
	c.MarkFlagsMutuallyExclusive("list", "headless")
	return c
}

func chooseSystems(args []string) ([]demo.System, error) {
	if len(args) == 0 {
		return demo.Systems()[:1], nil
	}
	if args[0] == everySystem {
		return demo.Systems(), nil
	}
	s, err := demo.Find(args[0])
	return []demo.System{s}, err
}

func (a *app) listSystems() error {
	type row struct {
		Name    string `json:"name"`
		Summary string `json:"summary"`
	}
	var result struct {
		view.Versioned
		Systems []row `json:"systems"`
	}
	text := newTable("SYSTEM", "WHAT IT SHOWS")
	for _, s := range demo.Systems() {
		result.Systems = append(result.Systems, row{s.Name, s.Summary})
		text.add(s.Name, s.Summary)
	}
	if a.wantsJSON() {
		return a.printJSON(result)
	}
	text.add(everySystem, "All of them at once, each in its own vhost")
	return text.print(a.out)
}

func (a *app) runDemo(c *cobra.Command, systems []demo.System, headless bool) error {
	ctx := c.Context()
	if err := checkDemoFlags(c); err != nil {
		return err
	}
	if !headless && (!isTerminal(a.in) || !isTerminal(a.out)) {
		return problem.New(problem.Usage, "the demo's UI needs a terminal").
			Then("To run it without one, add --headless")
	}

	var lent *inspect.Client
	if c.Flags().Changed("url") {
		var err error
		if lent, err = a.connect(ctx); err != nil {
			return err
		} else if lent.ReadOnly() {
			return errDemoReadOnly
		}
	}
	stage := demo.Stage{Lent: lent, Log: a.err}
	defer func() {
		if err := stage.Close(); err != nil {
			a.warn("%v", err)
		}
	}()
	if err := stage.Play(ctx, systems); err != nil {
		return err
	}
	if headless {
		return a.runHeadless(ctx, &stage)
	}
	endOutage := func() (string, error) { return stage.EndOutage(), nil }
	return tui.Run(ctx, tui.Options{
		Client: stage.Client(), Context: "demo", Force: a.force,
		Extra: []tui.Action{{Key: "O", Label: "end the outage", Do: endOutage}},
	})
}

var errDemoReadOnly = problem.New(problem.Refused,
	"the demo cannot run read-only: it declares queues and publishes messages")

func checkDemoFlags(c *cobra.Command) error {
	flags := c.Flags()
	if readOnly, _ := flags.GetBool("read-only"); readOnly {
		return errDemoReadOnly
	}
	if flags.Changed("vhost") {
		return problem.New(problem.Usage, "the demo makes a vhost of its own and uses no other").
			Then("Leave out --vhost")
	}
	// An empty value, as from an unset shell variable, must not fall back on a context.
	named := flags.Lookup("url").Value.String() != "" && flags.Lookup("api").Value.String() != ""
	if !named && (flags.Changed("url") || flags.Changed("api") || flags.Changed("context")) {
		return problem.New(problem.Usage, "the demo uses an existing broker only when both --url and --api name it").
			Then("Give both, or neither for a private broker")
	}
	return nil
}
