package cmd

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/tui"
)

const (
	everySystem  = "all"
	defaultLogin = "guest" // RabbitMQ's own user and password, which a URL need not give
)

// demoNode makes counts follow within a second. Samples must be kept as often
// as they are taken, or rates read 0 between them; 605 s is RabbitMQ's own span.
var demoNode = node.Options{
	Config:   []string{"cluster_name = demo", "collect_statistics_interval = 1000"},
	Advanced: "[{rabbitmq_management_agent, [{sample_retention_policies, [{global, [{605, 1}]}, {basic, [{605, 1}]}, {detailed, [{605, 1}]}]}]}].",
}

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
		versioned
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

// playing is a system of the demo and where it runs.
type playing struct {
	*demo.Running
	opts broker.Options
}

func (a *app) runDemo(c *cobra.Command, systems []demo.System, headless bool) error {
	ctx := c.Context()
	if err := checkDemoFlags(c); err != nil {
		return err
	}
	if !headless && (!isTerminal(a.in) || !isTerminal(a.out)) {
		return problem.New(problem.Usage, "the demo's UI needs a terminal").Then("To run it without one, add --headless")
	}

	var opts broker.Options
	var err error
	vhostFor := func(system string) string { return system }
	if c.Flags().Changed("url") {
		if opts, err = a.lentBroker(ctx); err != nil {
			return err
		}
		suffix := strings.ToLower(rand.Text()[:6])
		vhostFor = func(system string) string { return "bolthole-demo-" + system + "-" + suffix }
	} else {
		logged := demoNode
		logged.Log = a.err
		n, err := node.Start(ctx, logged)
		if err != nil {
			return err
		}
		defer n.Close()
		opts = broker.Options{
			AMQP: []string{fmt.Sprintf("amqp://127.0.0.1:%d", n.AMQPPort)}, API: []string{n.API()},
			User: defaultLogin, Password: defaultLogin, APIUser: defaultLogin, APIPassword: defaultLogin,
		}
	}

	var all []playing
	for _, s := range systems {
		opts.Vhost = vhostFor(s.Name)
		remove, err := demo.CreateVhost(opts)
		if err != nil {
			return err
		}
		defer func() {
			if err := remove(); err != nil {
				a.warn("%v", err)
			}
		}()
		r, err := s.Start(ctx, opts)
		if err != nil {
			return err
		}
		defer r.Stop()
		all = append(all, playing{r, opts})
	}
	if headless {
		return a.runHeadless(ctx, all)
	}
	return tui.Run(ctx, tui.Options{
		Client: broker.New(all[0].opts), Context: "demo", Force: a.force,
		Extra: []tui.Action{{Key: "O", Label: "end the outage", Do: func() (string, error) { return endOutage(all), nil }}},
	})
}

var errDemoReadOnly = problem.New(problem.Refused, "the demo cannot run read-only: it declares queues and publishes messages")

func checkDemoFlags(c *cobra.Command) error {
	flags := c.Flags()
	if readOnly, _ := flags.GetBool("read-only"); readOnly {
		return errDemoReadOnly
	}
	if flags.Changed("vhost") {
		return problem.New(problem.Usage, "the demo makes a vhost of its own and uses no other").Then("Leave out --vhost")
	}
	// An empty value, as from an unset shell variable, must not fall back on a context.
	named := flags.Lookup("url").Value.String() != "" && flags.Lookup("api").Value.String() != ""
	if !named && (flags.Changed("url") || flags.Changed("api") || flags.Changed("context")) {
		return problem.New(problem.Usage, "the demo uses an existing broker only when both --url and --api name it").
			Then("Give both, or neither for a private broker")
	}
	return nil
}

// lentBroker is the broker that --url and --api name.
func (a *app) lentBroker(ctx context.Context) (broker.Options, error) {
	t, err := a.connect(ctx)
	if err != nil {
		return broker.Options{}, err
	}
	if t.client.ReadOnly() {
		return broker.Options{}, errDemoReadOnly
	}
	return t.client.Options(), nil
}

// endOutage repairs every system, and says what that means for the first.
func endOutage(all []playing) string {
	for _, p := range all {
		p.EndOutage()
	}
	return all[0].Recovery
}
