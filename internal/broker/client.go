// Package broker is the only code that talks to RabbitMQ. It reads the
// management API with GET alone, reads messages through Hold, and writes them
// through Publisher, where read-only mode is enforced.
package broker

import (
	"crypto/tls"
	"net/http"
	"time"
)

// DefaultTimeout bounds a wait for the broker when Options gives no bound.
const DefaultTimeout = 10 * time.Second

// Options say where a broker is and how to log in.
type Options struct {
	AMQP  []string // amqp[s]://host:port, tried in order; no credentials or vhost
	API   []string // http[s]://host:port[/prefix], tried in order; no credentials, no /api
	Vhost string

	User, Password       string
	APIUser, APIPassword string

	TLS      *tls.Config
	ReadOnly bool
	Timeout  time.Duration
}

// Client reaches one vhost of one broker. It connects when first used, holds
// no AMQP connection between calls, and is safe for concurrent use.
type Client struct {
	opts Options
	http *http.Client
}

// New returns a client without connecting.
func New(opts Options) *Client {
	if opts.Timeout <= 0 {
		opts.Timeout = DefaultTimeout
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = opts.TLS.Clone()
	transport.MaxIdleConnsPerHost = 8
	return &Client{opts: opts, http: &http.Client{Transport: transport}}
}

// AllVhosts is the vhost of a client whose lists cover every vhost.
const AllVhosts = ""

// InVhost returns a client for another vhost of the same broker.
func (c *Client) InVhost(vhost string) *Client {
	other := *c
	other.opts.Vhost = vhost
	return &other
}

// Vhost is the vhost the client works in.
func (c *Client) Vhost() string { return c.opts.Vhost }

// User is the name the client logs in to AMQP with.
func (c *Client) User() string { return c.opts.User }

// ReadOnly reports whether publishing and removing are forbidden.
func (c *Client) ReadOnly() bool { return c.opts.ReadOnly }

// Timeout is the longest the client waits for one answer.
func (c *Client) Timeout() time.Duration { return c.opts.Timeout }

// Address is the first AMQP address, fit to print.
func (c *Client) Address() string {
	if len(c.opts.AMQP) == 0 {
		return ""
	}
	return c.opts.AMQP[0]
}
