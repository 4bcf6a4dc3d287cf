package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Link is an AMQP connection with its socket. Closing the socket is the only
// way to end a call that the broker does not answer.
type Link struct {
	inspecting sync.Mutex
	inspector  *amqp.Channel // kept open, since opening and closing one would treble the round trips of a count

	*amqp.Connection
	socket  net.Conn
	Timeout time.Duration
}

// Dial opens a connection that the broker lists as "bolthole <purpose>".
// wrap, when not nil, sits between the AMQP client and the decrypted stream;
// it is called once for each attempt.
func (c *Client) Dial(ctx context.Context, purpose string, wrap func(net.Conn) net.Conn) (*Link, error) {
	if s := c.learned.recentAPITimeout(); s != nil && s.amqpDown {
		return nil, withKind(ErrNoAMQP, "%s", s.err)
	}
	bounded, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	addresses, err := c.amqpAddresses(bounded)
	if err != nil {
		return nil, err
	}
	var l *Link
	err = c.withFreshToken(bounded, func() (err error) {
		l, err = c.dialAnyNode(bounded, addresses, purpose, wrap)
		return err
	})
	if err == nil {
		err = c.checkSameCluster(bounded, l)
		if err == nil {
			return l, nil
		}
		l.Hangup()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failures, ok := errors.AsType[noneReachable](err); ok {
		return nil, c.explainNoAMQP(failures)
	}
	return nil, err
}

func (c *Client) dialAnyNode(
	ctx context.Context, addresses []string, purpose string, wrap func(net.Conn) net.Conn,
) (l *Link, err error) {
	err = tryEach(ctx, startingWith(c.learned.amqp.Load(), addresses),
		func(ctx context.Context, address string) (err error) {
			l, err = c.dialNode(ctx, address, purpose, wrap)
			if err == nil {
				c.learned.amqp.Store(&address)
			}
			return err
		})
	return l, err
}

func (c *Client) explainNoAMQP(failures noneReachable) error {
	steps := failures.steps()
	if c.opts.AMQPGuessed {
		steps = append(steps, "That address is a guess; give the right one with --url or BOLTHOLE_URL.")
	}
	if c.learned.apiAnswered() {
		steps = append(steps, "The management API answers, so commands that read no messages still work.")
	}
	return c.failure(withKind(ErrNoAMQP, "cannot reach AMQP at %s", failures), steps...)
}

func (c *Client) dialNode(ctx context.Context, address, purpose string, wrap func(net.Conn) net.Conn) (*Link, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	// The API's port would take seconds to turn an AMQP client away.
	if api := c.learned.apiHost.Load(); api != nil && *api == u.Host {
		return nil, speaksHTTP(address)
	}
	var socket net.Conn
	if usesTLS(address) {
		socket, err = (&tls.Dialer{Config: c.opts.TLS}).DialContext(ctx, "tcp", u.Host)
	} else {
		socket, err = (&net.Dialer{}).DialContext(ctx, "tcp", u.Host)
	}
	if err != nil {
		return nil, c.explainNetwork(address, err)
	}
	recorder := &firstReadConn{Conn: socket}
	socket = recorder
	if wrap != nil {
		socket = wrap(socket)
	}
	login := c.newLogin(purpose)
	stopWatchdog := context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, err := amqp.Open(socket, amqp.Config{
		SASL:       []amqp.Authentication{login},
		Vhost:      c.opts.Vhost,
		Heartbeat:  10 * time.Second,
		FrameSize:  amqp.FrameSizeUnlimited, // the broker's frame_max decides
		Locale:     "en_US",
		Properties: login.properties,
	})
	if !stopWatchdog() {
		return nil, c.explainDialTimeout(address, login.speaksAMQP)
	}
	if err != nil {
		defer socket.Close()
		if !login.speaksAMQP && !errors.Is(err, amqp.ErrSASL) {
			return nil, c.explainGreeting(address, recorder.first.Load())
		}
		return nil, c.explainHandshake(address, socket.RemoteAddr(), err)
	}
	return &Link{Connection: conn, socket: socket, Timeout: c.opts.Timeout}, nil
}

const amqpPorts = "AMQP is usually on port 5672, or 5671 with amqps://; 15672 is the management API (--api)."

func speaksHTTP(address string) error {
	return &unreachable{address: address, cause: "this port speaks HTTP, not AMQP", next: amqpPorts}
}

func (c *Client) explainDialTimeout(address string, speaksAMQP bool) error {
	u := c.explainNetwork(address, context.DeadlineExceeded)
	if !speaksAMQP {
		u.cause = "timed out: the port is open, but nothing answers in AMQP"
		u.next = amqpPorts + " A slow node needs a longer --timeout."
	}
	return u
}

// explainGreeting says what answered in place of an AMQP 0-9-1 broker.
func (c *Client) explainGreeting(address string, first *firstRead) error {
	switch {
	case first != nil && strings.HasPrefix(first.data, "\x15\x03"): // a TLS alert
		return &unreachable{address: address, cause: "this port wants TLS", next: "Use amqps:// in the URL."}
	case first != nil && strings.HasPrefix(first.data, "HTTP/"):
		return speaksHTTP(address)
	case usesTLS(address) && (first == nil || first.data == ""):
		// TLS 1.3 judges a client's certificate after the handshake.
		if first != nil && isTLSAlert(first.err) {
			return c.explainNetwork(address, first.err)
		}
		return c.explainNetwork(address, io.EOF)
	}
	return &unreachable{address: address, cause: "the port is open, but nothing answers in AMQP", next: amqpPorts}
}

// explainHandshake explains why a real broker did not let the client in.
func (c *Client) explainHandshake(address string, remote net.Addr, err error) error {
	if errors.Is(err, amqp.ErrSASL) {
		if c.opts.External {
			return c.failure(withKind(ErrLogin, "%s does not offer the EXTERNAL login", address),
				"The broker needs the rabbitmq_auth_mechanism_ssl plugin and EXTERNAL among its auth_mechanisms.")
		}
		return c.failure(withKind(ErrLogin, "%s takes no passwords", address),
			"Log in with a certificate: --auth external --cert-file FILE --key-file FILE.")
	}
	refusal, ok := errors.AsType[*amqp.Error](err)
	if !ok || !refusal.Server {
		return &unreachable{
			address: address, cause: "the connection broke during the login",
			next: "Try again; the broker's log has the reason.",
		}
	}
	tcp, _ := remote.(*net.TCPAddr)
	switch {
	case refusal.Code == amqp.AccessRefused && c.opts.External:
		return c.failure(withKind(ErrLogin, "%s refused the client certificate as a login", address),
			"The broker needs a user with the certificate's name (see its ssl_cert_login_from).")
	case refusal.Code == amqp.AccessRefused && c.opts.User == "guest" && tcp != nil && !tcp.IP.IsLoopback():
		// Over AMQP the broker gives the same reply for this as for a wrong password.
		return c.failure(withKind(ErrLogin, `%s refused user "guest", who by default may log in only from localhost`,
			address), guestAdvice)
	case refusal.Code == amqp.AccessRefused:
		return c.loginRefused(address, c.opts.User)
	case refusal.Code == amqp.NotAllowed && strings.HasSuffix(refusal.Reason, " not found"):
		return c.vhostUnknown(address, "To list them:  rabbitmqctl list_vhosts")
	case refusal.Code == amqp.NotAllowed && strings.Contains(refusal.Reason, "refused for user") &&
		!strings.Contains(refusal.Reason, "connection limit"):
		return c.vhostClosed(c.opts.User)
	}
	// A connection limit, or a vhost that is down on this node.
	return &unreachable{address: address, cause: "the broker turned the connection away: " + refusal.Reason}
}
