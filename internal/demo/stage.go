package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/node"
)

// defaultLogin is RabbitMQ's own user and password, which a URL need not give.
const defaultLogin = "guest"

// privateNode makes counts follow within a second. Samples must be kept as often
// as they are taken, or rates read 0 between them; 605 s is RabbitMQ's own span.
var privateNode = node.Options{
	Config: []string{"cluster_name = demo", "collect_statistics_interval = 1000"},
	Advanced: "[{rabbitmq_management_agent, [{sample_retention_policies, [{global, [{605, 1}]}, {basic, [{605, 1}]}, " +
		"{detailed, [{605, 1}]}]}]}].",
}

// Stage plays systems on one broker, each in a vhost of its own.
type Stage struct {
	Lent *broker.Client // somebody's broker; if nil, Play starts a private one
	Log  io.Writer      // for the progress of installing and starting that

	Playing []Playing

	opts    broker.Options
	cleanUp []func() error // in the order in which things were made
}

// Playing is a system and where it runs.
type Playing struct {
	*Running
	Vhost string
}

// Play starts the systems. Close must follow, even after an error.
func (s *Stage) Play(ctx context.Context, systems []System) error {
	vhostFor, err := s.findBroker(ctx)
	if err != nil {
		return err
	}
	for _, system := range systems {
		opts := s.opts
		opts.Vhost = vhostFor(system.Name)
		remove, err := CreateVhost(opts)
		if err != nil {
			return err
		}
		s.cleanUp = append(s.cleanUp, remove)
		running, err := system.Start(ctx, opts)
		if err != nil {
			return err
		}
		s.cleanUp = append(s.cleanUp, func() error { running.Stop(); return nil })
		s.Playing = append(s.Playing, Playing{running, opts.Vhost})
	}
	s.opts.Vhost = s.Playing[0].Vhost
	return nil
}

func (s *Stage) findBroker(ctx context.Context) (vhostFor func(system string) string, err error) {
	if s.Lent != nil {
		s.opts = s.Lent.Options()
		s.opts.Profile = broker.Profile{}
		suffix := strings.ToLower(rand.Text()[:6])
		return func(system string) string { return "bolthole-demo-" + system + "-" + suffix }, nil
	}
	logged := privateNode
	logged.Log = s.Log
	n, err := node.Start(ctx, logged)
	if err != nil {
		return nil, err
	}
	s.cleanUp = append(s.cleanUp, func() error { n.Close(); return nil })
	s.opts = broker.Options{
		AMQP: []string{fmt.Sprintf("amqp://127.0.0.1:%d", n.AMQPPort)}, API: []string{n.API()},
		User: defaultLogin, Password: defaultLogin, APIUser: defaultLogin, APIPassword: defaultLogin,
	}
	return func(system string) string { return system }, nil
}

// Close removes all that Play made.
func (s *Stage) Close() (err error) {
	for _, undo := range slices.Backward(s.cleanUp) {
		err = errors.Join(err, undo())
	}
	return err
}

// Client reaches the first system's vhost.
// The commands that it suggests lead to the demo, and not to whichever broker the settings name.
func (s *Stage) Client() *broker.Client {
	opts := s.opts
	if amqpURL, apiURL, err := s.Addresses(); err == nil && len(opts.Flags) == 0 {
		opts.Flags = []string{"--url", amqpURL, "--api", apiURL}
	}
	opts.Vhost = broker.AllVhosts
	return broker.New(opts).InVhost(s.opts.Vhost)
}

// EndOutage repairs every system, and says what that means for the first.
func (s *Stage) EndOutage() string {
	for _, p := range s.Playing {
		p.EndOutage()
	}
	return s.Playing[0].Recovery
}

// Addresses are the URLs of the first system's vhost and of the management API, without passwords.
func (s *Stage) Addresses() (amqpURL, apiURL string, err error) {
	amqpURL, err = withUser(s.opts.AMQP[0], s.opts.User)
	apiURL = s.opts.API[0]
	if err == nil && s.opts.APIUser != s.opts.User {
		apiURL, err = withUser(apiURL, s.opts.APIUser)
	}
	return amqpURL + "/" + s.opts.Vhost, apiURL, err
}

// NeedsPassword reports whether Addresses alone will not log in.
func (s *Stage) NeedsPassword() bool {
	return s.opts.Password != defaultLogin || s.opts.APIPassword != defaultLogin
}

// withUser puts a user's name into an address, unless that is the default one.
func withUser(address, user string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	if user != defaultLogin {
		u.User = url.User(user)
	}
	return u.String(), nil
}
