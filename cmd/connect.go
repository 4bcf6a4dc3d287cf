package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// connectionFlags are the global flags that say which broker to use, and how.
type connectionFlags struct {
	url, api, vhost string
	readOnly        bool
	timeout         time.Duration
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "url", "", "AMQP URL (BOLTHOLE_URL)")
	flags.StringVar(&f.api, "api", "", "management API URL (BOLTHOLE_API)")
	flags.StringVar(&f.vhost, "vhost", "", "virtual host (default: the URL's)")
	flags.BoolVar(&f.readOnly, "read-only", false, "never publish or remove a message")
	flags.DurationVar(&f.timeout, "timeout", broker.DefaultTimeout, "longest wait for an answer from the broker")
}

// target is the broker that a command works on.
type target struct {
	client  *broker.Client
	context string // the name of the context in use, or ""

	colour      string
	conventions []framework.Convention
}

func (a *app) connectTo(ctx context.Context, _ string) (target, error) { return a.connect(ctx) }

func (a *app) contextNames() []string { return nil }

// connect works out which broker is meant. It does not reach it yet.
func (a *app) connect(context.Context) (target, error) {
	f := a.connection
	uri, err := amqp.ParseURI(cmp.Or(f.url, os.Getenv("BOLTHOLE_URL"), "amqp://localhost"))
	if err != nil {
		return target{}, problem.New(problem.Usage, "the AMQP URL is not valid")
	}
	return target{client: broker.New(broker.Options{
		AMQP:  []string{fmt.Sprintf("%s://%s:%d", uri.Scheme, uri.Host, uri.Port)},
		API:   []string{cmp.Or(f.api, os.Getenv("BOLTHOLE_API"), "http://"+uri.Host+":15672")},
		Vhost: cmp.Or(f.vhost, uri.Vhost),
		User:  uri.Username, Password: uri.Password, APIUser: uri.Username, APIPassword: uri.Password,
		ReadOnly: f.readOnly, Timeout: f.timeout,
	})}, nil
}
