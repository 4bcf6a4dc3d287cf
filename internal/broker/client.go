// Package broker reaches RabbitMQ: it holds the settings, opens AMQP connections,
// sends management requests, and says why either failed. The packages below it
// read and write through it, and MayChange is their one check of read-only mode.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// DefaultTimeout bounds a wait for the broker when Options gives no bound.
const DefaultTimeout = 10 * time.Second

// Options say where a broker is and how to log in.
type Options struct {
	AMQP []string // amqp[s]://host:port, tried in order; no credentials or vhost
	// API holds http[s]://host:port[/prefix], tried in order; no credentials.
	// "/api/" is added to each, unless it ends in a slash.
	API   []string
	Vhost string

	// A guessed address was derived from the other protocol's, and could be another broker's.
	AMQPGuessed, APIGuessed bool

	User, Password       string
	APIUser, APIPassword string
	External             bool   // log in to AMQP with the client certificate
	Token                string // an OAuth 2 token, used in place of both passwords
	// RenewToken, if not nil, is asked for another token when one is refused.
	RenewToken func(context.Context) (string, error)

	TLS      *tls.Config
	ReadOnly bool
	Timeout  time.Duration

	Flags []string // the flags that led here, without secrets; see CommandFlags
	Hints []string // closing lines of a connection error, such as where the settings came from

	Profile Profile
}

// Profile is what the settings say of a broker besides how to reach it.
type Profile struct {
	Context     string // the name of the context in use, or ""
	Colour      string // which marks the context in the UI
	Conventions []config.Convention
	Schemas     []config.Schema
	Redact      []string
	Ignore      []config.Ignore
}

// Client reaches one vhost of one broker. It connects when first used, holds
// no AMQP connection between calls, and is safe for concurrent use.
type Client struct {
	opts    Options
	http    *http.Client
	learned *learned
}

// learned is what the clients of one broker have found out about reaching it.
type learned struct {
	amqp, api  atomic.Pointer[string] // the address that last worked
	apiHost    atomic.Pointer[string] // the host:port at which the API last answered
	apiTimeout atomic.Pointer[apiTimeout]
	noAPI      atomic.Pointer[problem.Error] // the latest ErrNoAPI
	identity   atomic.Pointer[identity]
	token      atomic.Pointer[string]
	renewing   sync.Mutex
}

func (l *learned) apiAnswered() bool { return l.apiHost.Load() != nil }

// New returns a client without connecting.
func New(opts Options) *Client {
	if opts.Timeout <= 0 {
		opts.Timeout = DefaultTimeout
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: opts.Timeout}).DialContext,
		TLSClientConfig:     opts.TLS.Clone(),
		TLSHandshakeTimeout: opts.Timeout,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     50 * time.Second, // RabbitMQ hangs up at 60
	}
	// The API never redirects a GET; a login page in front of it does.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &Client{opts: opts, http: &http.Client{Transport: transport, CheckRedirect: noRedirects}, learned: &learned{}}
	c.learned.token.Store(&opts.Token)
	return c
}

// Options returns the client's settings, secrets included, for the demo's
// applications to log in with.
func (c *Client) Options() Options { return c.opts }

// AllVhosts is the vhost of a client whose lists cover every vhost.
const AllVhosts = ""

// InVhost returns a client for another vhost of the same broker.
func (c *Client) InVhost(vhost string) *Client {
	other := *c
	other.opts.Vhost = vhost
	if vhost == c.opts.Vhost {
		return &other
	}
	other.opts.Flags = c.CommandFlags()
	if i := slices.Index(other.opts.Flags, "--vhost"); i >= 0 {
		other.opts.Flags = slices.Delete(other.opts.Flags, i, i+2)
	}
	if vhost != AllVhosts {
		other.opts.Flags = append(other.opts.Flags, "--vhost", vhost)
	}
	return &other
}

// CommandFlags are the global flags with which a suggested bolthole command,
// run in the same environment, reaches this broker and vhost. They hold no secret.
func (c *Client) CommandFlags() []string { return slices.Clone(c.opts.Flags) }

// Profile is the one that the client was made with.
func (c *Client) Profile() Profile { return c.opts.Profile }

// Vhost is the vhost the client works in.
func (c *Client) Vhost() string { return c.opts.Vhost }

// User is the name the client logs in to AMQP with. It is empty when a token
// or a certificate decides that.
func (c *Client) User() string { return c.opts.User }

// ReadOnly reports whether publishing and removing are forbidden.
func (c *Client) ReadOnly() bool { return c.opts.ReadOnly }

// MayChange is the one check of read-only mode. Every publish, ack and write
// to the management API passes it.
func (c *Client) MayChange() error {
	if c.ReadOnly() {
		return problem.New(problem.Refused,
			"read-only mode is on, so nothing may be published, removed or reconfigured").
			Then("Leave out --read-only, or use a context without read_only.")
	}
	return nil
}

// Timeout is the longest the client waits for one answer.
func (c *Client) Timeout() time.Duration { return c.opts.Timeout }

// Address is the broker's address, fit to print: the AMQP one that last worked,
// else the first. Where that is only a guess, it is the API's.
func (c *Client) Address() string {
	switch worked := c.learned.amqp.Load(); {
	case worked != nil:
		return *worked
	case len(c.opts.API) > 0 && (c.opts.AMQPGuessed || len(c.opts.AMQP) == 0):
		return c.opts.API[0]
	case len(c.opts.AMQP) > 0:
		return c.opts.AMQP[0]
	}
	return ""
}

// Addresses are all that Address may give.
func (c *Client) Addresses() []string {
	return slices.Concat([]string{c.Address()}, c.opts.AMQP, c.opts.API)
}

func (c *Client) token() string { return *c.learned.token.Load() }

// withFreshToken runs try, and once more if its token is refused and there is a new
// one. Tokens often last minutes, and the terminal UI stays open for hours.
func (c *Client) withFreshToken(ctx context.Context, try func() error) error {
	used := c.token()
	err := try()
	if errors.Is(err, ErrLogin) && c.opts.RenewToken != nil && c.renewToken(ctx, used) != used {
		return try()
	}
	return err
}

// renewToken asks for another token, unless a request that ran alongside has.
func (c *Client) renewToken(ctx context.Context, refused string) string {
	c.learned.renewing.Lock()
	defer c.learned.renewing.Unlock()
	if c.token() == refused {
		if token, err := c.opts.RenewToken(ctx); err == nil {
			c.learned.token.Store(&token)
		}
	}
	return c.token()
}
