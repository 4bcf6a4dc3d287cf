package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// dial opens a connection that the broker lists under name, with one channel.
// hangUp closes it, as does the end of ctx.
func dial(ctx context.Context, opts broker.Options, name string) (ch *amqp.Channel, hangUp func(), err error) {
	conn, err := amqp.DialConfig(opts.AMQP[0], amqp.Config{
		SASL:            []amqp.Authentication{&amqp.PlainAuth{Username: opts.User, Password: opts.Password}},
		Vhost:           opts.Vhost,
		TLSClientConfig: opts.TLS.Clone(),
		Properties:      amqp.Table{"product": "bolthole demo", "connection_name": name},
		Dial:            amqp.DefaultDial(cmp.Or(opts.Timeout, broker.DefaultTimeout)),
	})
	if err != nil {
		return nil, nil, fmt.Errorf("connect to %s: %w", opts.AMQP[0], err)
	}
	closeConn := func() { _ = conn.CloseDeadline(time.Now().Add(2 * time.Second)) }
	forget := context.AfterFunc(ctx, closeConn)
	hangUp = func() { forget(); closeConn() }
	if ch, err = conn.Channel(); err != nil {
		hangUp()
		return nil, nil, err
	}
	return ch, hangUp, nil
}

func admin(opts broker.Options) (*rabbithole.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = opts.TLS.Clone()
	api, err := rabbithole.NewTLSClient(opts.API[0], opts.APIUser, opts.APIPassword, transport)
	if err != nil {
		return nil, err
	}
	api.SetTimeout(cmp.Or(opts.Timeout, broker.DefaultTimeout))
	return api, nil
}

// done finishes a management call whose answer has nothing to read.
func done(resp *http.Response, err error) error {
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// CreateVhost makes the vhost of opts and returns the function that deletes
// it. A vhost that exists already is somebody else's, and is refused.
func CreateVhost(opts broker.Options) (remove func() error, err error) {
	api, err := admin(opts)
	if err != nil {
		return nil, err
	}
	failed := func(err error) error {
		return problem.New(problem.Failed, "cannot create the vhost %s at %s as %q: %w", opts.Vhost, opts.API[0],
			opts.APIUser, err).
			Then("The demo needs a user with the administrator tag. Without --url and --api it starts a broker of " +
				"its own.")
	}
	taken := problem.New(problem.Refused, "the vhost %s exists already, and the demo only uses one that it made",
		opts.Vhost)

	// PUT would overwrite the description and tags of an existing vhost, so ask first.
	_, err = api.GetVhost(opts.Vhost)
	if err == nil {
		return nil, taken
	}
	if answer, _ := errors.AsType[rabbithole.ErrorResponse](err); answer.StatusCode != http.StatusNotFound {
		return nil, failed(err)
	}
	resp, err := api.PutVhost(opts.Vhost, rabbithole.VhostSettings{
		Description: "made by bolthole demo; safe to delete",
	})
	if err := done(resp, err); err != nil {
		return nil, failed(err)
	}
	if resp.StatusCode != http.StatusCreated {
		return nil, taken
	}
	remove = func() error {
		if err := done(api.DeleteVhost(opts.Vhost)); err != nil {
			return fmt.Errorf("delete the demo's vhost %s: %w", opts.Vhost, err)
		}
		return nil
	}
	everything := rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}
	if err := done(api.UpdatePermissionsIn(opts.Vhost, opts.User, everything)); err != nil {
		return nil, errors.Join(failed(err), remove())
	}
	return remove, nil
}
