// Package inspect answers every question about a broker, and changes nothing that
// a consumer could notice. Nothing is held once a call returns, so a person can
// take their time over the result. Connect comes first.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Client reaches one vhost of one broker. It connects when it is used, needs no
// closing, and is safe for concurrent use. InVhost returns one for another vhost.
type Client = broker.Client

// AllVhosts is the vhost of a client for which Queues, Counts and Diagnose cover every vhost.
const AllVhosts = broker.AllVhosts

// ErrNoAPI is wrapped by the error of a question that needs the management API, where that cannot be used.
var ErrNoAPI = broker.ErrNoAPI

// Connect works out which broker is meant, as the commands do: from settings, then
// BOLTHOLE_* variables, the context, and what other software has left on the machine.
// settings may be nil; it is as config.Resolve takes it. The broker is not reached yet.
func Connect(ctx context.Context, settings map[string]string) (*Client, error) {
	s, err := config.Resolve(settings)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err)
	}
	secrets, err := s.Credentials(ctx)
	if err != nil {
		return nil, &problem.Error{Cause: err, Next: s.Warnings}
	}
	opts := broker.Options{
		AMQP: s.AMQP, API: s.API, AMQPGuessed: s.AMQPGuessed, APIGuessed: s.APIGuessed, Vhost: s.Vhost,
		User: s.User, Password: secrets.Password, APIUser: s.APIUser, APIPassword: secrets.APIPassword,
		External: s.External, Token: secrets.Token, TLS: secrets.TLS,
		ReadOnly: s.ReadOnly, Timeout: s.Timeout, Flags: s.Flags, Hints: hints(s),
		Profile: broker.Profile{
			Context: s.Context, Colour: s.Colour, Conventions: s.Conventions, Schemas: s.Schemas, Redact: s.Redact,
			Ignore: s.Ignore,
		},
	}
	if secrets.Token != "" {
		opts.RenewToken = func(ctx context.Context) (string, error) {
			secrets, err := s.Credentials(ctx)
			return secrets.Token, err
		}
	}
	return broker.New(opts), nil
}

// hints close a connection error with what the user may not know: where an
// address that they did not type came from.
func hints(s *config.Settings) []string {
	key, source := "url", ""
	if s.AMQPGuessed {
		key = "api"
	}
	if i := slices.IndexFunc(s.Values, func(v config.Value) bool { return v.Key == key }); i >= 0 {
		source = s.Values[i].Source
	}
	hint := fmt.Sprintf("The address is from %s; \"bolthole context show\" lists every setting.", source)
	switch {
	case source == "default":
		hint = "No broker is named, so this is the default. Name one with --url or BOLTHOLE_URL."
	case strings.HasPrefix(source, "--"), strings.HasPrefix(source, "BOLTHOLE_"):
		return s.Warnings
	}
	return append(slices.Clone(s.Warnings), hint)
}
