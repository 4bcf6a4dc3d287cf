package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/redrive"
)

// largestBody is the most that RabbitMQ takes by default, in any version.
const largestBody = 128 << 20

type publishOptions struct {
	change
	body       string
	properties []string
}

func (a *app) publishCommand() *cobra.Command {
	var opts publishOptions
	c := &cobra.Command{
		Use:   "publish EXCHANGE KEY",
		Short: "Send one message, after showing where it will go",
		Long: `Send one message, from --body or standard input, and wait for its confirm. Its
route is shown first. If no queue takes it, the command fails.

The default exchange is '' or amq.default. The message is persistent, unless
-P delivery_mode=1 says otherwise. The properties are content_type,
content_encoding, delivery_mode, priority, correlation_id, reply_to, expiration,
message_id, timestamp (as 2026-03-01T04:00:00Z), type, user_id and app_id.`,
		Example: `  bolthole publish orders order.created --body '{"id":1}' -H tenant=acme -H attempt:=3
  bolthole publish '' orders.work -P content_type=application/json --yes < order.json`,
		Args: cobra.ExactArgs(2),
		RunE: func(c *cobra.Command, args []string) error { return a.publish(c.Context(), &opts, args[0], args[1]) },
	}
	opts.flags = c.Flags()
	opts.registerRun()
	opts.flags.StringVar(&opts.body, "body", "", "send `TEXT`, not standard input")
	registerHeaders(c, &opts.headers)
	opts.flags.StringArrayVarP(&opts.properties, "property", "P", nil,
		"a property as `NAME=VALUE`, such as content_type=application/json; may be repeated")
	return c
}

func (a *app) publish(ctx context.Context, opts *publishOptions, exchange, key string) error {
	m, err := opts.message(exchange, key)
	if err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if err := client.MayChange(); err != nil && !opts.dryRun {
		return err
	}
	if !opts.flags.Changed("body") {
		if m.Body, err = a.readBody(); err != nil {
			return err
		}
	}
	switch route, err := inspect.Route(ctx, client, m.Exchange, key, m.Headers); {
	case errors.Is(err, inspect.ErrNoAPI): // The plan says so, and the broker returns what nothing takes.
	case err != nil:
		return err
	default:
		fmt.Fprintln(a.err, a.drawRoute(route))
		if route.Complete && len(route.Queues) == 0 {
			return problem.New(problem.Failed, "no queue would take the message, so it was not sent")
		}
	}
	req := redrive.Publish(m)
	req.Reason = opts.req.Reason
	return a.changeOn(ctx, client, &opts.change, req)
}

func (o *publishOptions) message(exchange, key string) (m message.Message, err error) {
	m.Key, m.Body, m.DeliveryMode = key, []byte(o.body), message.Persistent
	if exchange != "amq.default" {
		m.Exchange = exchange
	}
	for _, pair := range o.properties {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return m, problem.New(problem.Usage, "--property takes NAME=VALUE, not %q", pair)
		}
		if err := m.SetProperty(strings.ReplaceAll(name, "-", "_"), value); err != nil {
			return m, problem.New(problem.Usage, "property %q: %w", name, err).Then("See: bolthole publish --help")
		}
	}
	if m.Headers, err = topology.ParseHeaders(o.headers); err != nil {
		return m, err
	}
	return m, topology.CheckKey(key)
}

func (a *app) readBody() ([]byte, error) {
	if isTerminal(a.in) {
		return nil, problem.New(problem.Usage, "there is no body").Then("Give --body, or pipe one in.")
	}
	body, err := io.ReadAll(io.LimitReader(a.in, largestBody+1))
	if len(body) > largestBody {
		return nil, problem.New(problem.Usage, "the body is larger than %s", human.Bytes(largestBody))
	}
	return body, err
}
