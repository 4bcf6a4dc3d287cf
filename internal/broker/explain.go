package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// Causes that callers act on; test for them with errors.Is. No error matches two.
var (
	ErrNotFound  = errors.New("not found")     // the vhost exists, and the thing asked for does not
	ErrForbidden = errors.New("not permitted") // the login is accepted, but lacks a permission or a tag
	// ErrNoAPI means that nothing answers as a management API, or that this
	// user may not use it at all. AMQP may still work.
	ErrNoAPI  = errors.New("no management API")
	ErrNoAMQP = errors.New("no AMQP listener") // nothing answers in AMQP; the API may still work
	ErrLogin  = errors.New("login refused")
	ErrVhost  = errors.New("no such vhost") // the vhost is missing, or closed to this user
)

// kindError has a text of its own, and matches one of the causes above in errors.Is.
type kindError struct {
	kind error
	text string
}

func withKind(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Sprintf(format, args...)}
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }

const wsaeConnRefused = syscall.Errno(10061) // ECONNREFUSED on Windows

// explainNetwork names a failure below AMQP and HTTP.
func (c *Client) explainNetwork(address string, err error) *unreachable {
	u := &unreachable{
		address: address, cause: err.Error(), next: "Check the address, and any firewall or VPN on the way.",
	}
	op, _ := errors.AsType[*net.OpError](err)
	if op != nil && op.Op == "proxyconnect" {
		return &unreachable{
			address: address, cause: "the HTTP proxy failed: " + c.explainNetwork(address, op.Err).cause,
		}
	}
	dns, isDNS := errors.AsType[*net.DNSError](err)
	certificate, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case isDNS:
		u.cause = fmt.Sprintf("the DNS look-up of %s failed (%s)", dns.Name, dns.Err)
		u.next = "Check the host name. A name inside a cluster resolves only there."
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, wsaeConnRefused):
		u.cause, u.noListener = "connection refused", true
		u.next = "Check that RabbitMQ is running and listens there:  rabbitmq-diagnostics listeners"
	case errors.Is(err, context.DeadlineExceeded), isNet && netErr.Timeout():
		u.cause, u.timedOut = "timed out", true
		u.next = fmt.Sprintf("Check the port, and any firewall or VPN on the way, or allow more than --timeout %s.",
			c.opts.Timeout)
	case isCertificate:
		u.cause, u.next = explainCertificate(certificate.Err)
	case notTLS, errors.Is(err, http.ErrSchemeMismatch):
		u.cause = "this port does not speak TLS"
		u.next = "Use the TLS port (usually 5671 for amqps://, 15671 for https://), or amqp:// and http:// without TLS."
	case isTLSAlert(err):
		u.cause = fmt.Sprintf("the broker ended the TLS handshake (%s)", op.Err)
		u.next = c.certificateStep()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET),
		errors.Is(err, syscall.EPIPE):
		u.cause, u.noListener = "the other end hung up", true // as a tunnel to a closed port does
		u.next = "Check the port and whether it uses TLS:  rabbitmq-diagnostics listeners"
		if usesTLS(address) { // the reset may overtake the alert that refuses a client certificate
			u.next = "Check the port. " + c.certificateStep()
		}
	}
	return u
}

func isTLSAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

func usesTLS(address string) bool {
	return strings.HasPrefix(address, "amqps:") || strings.HasPrefix(address, "https:")
}

func (c *Client) certificateStep() string {
	// Go withholds a certificate from a CA that the broker does not name, which the broker reports as none.
	if c.opts.TLS != nil && len(c.opts.TLS.Certificates) > 0 {
		return "The client certificate must be in date, and signed by a CA that the broker trusts."
	}
	return "The broker may want a client certificate: give --cert-file and --key-file."
}

func explainCertificate(err error) (cause, next string) {
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		names := cmp.Or(strings.Join(wrong.Certificate.DNSNames, ", "), "no host name (it has no subjectAltName)")
		return "the TLS certificate is for " + names + ", not " + wrong.Host,
			"Through a tunnel or by IP address, give the certificate's name with --server-name."
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the TLS certificate is signed by an unknown authority",
			"Give the CA's certificate with --ca-file, or skip the check with --insecure."
	}
	return "the TLS certificate is not valid (" + err.Error() + ")",
		"Renew the broker's certificate, or skip the check with --insecure."
}

// failure is a connection error: its cause, the distinct next steps, and the caller's hints.
func (c *Client) failure(cause error, next ...string) error {
	e := problem.New(problem.Failed, "%w", cause)
	for _, step := range slices.Concat(next, c.opts.Hints) {
		if step != "" && !slices.Contains(e.Next, step) {
			e.Next = append(e.Next, step)
		}
	}
	if errors.Is(cause, ErrNoAPI) {
		c.learned.noAPI.Store(e)
	}
	return e
}

func (n noneReachable) steps() []string {
	steps := make([]string, len(n))
	for i, u := range n {
		steps[i] = u.next
	}
	return steps
}

// loginRefused explains a refusal of user's password, or of the token.
func (c *Client) loginRefused(address, user string) error {
	if c.token() != "" {
		return c.failure(withKind(ErrLogin, "%s refused the OAuth 2 token", address),
			"Check its expiry, audience and scopes; the broker's log has the reason.")
	}
	return c.failure(withKind(ErrLogin, "%s refused the login of user %q: wrong user name or password", address, user),
		"Give both in the URL, or use --user with BOLTHOLE_PASSWORD or --password-file.")
}

const guestAdvice = `Log in as another user (--user, with BOLTHOLE_PASSWORD), or run bolthole on the broker's own host.`

// vhostClosed explains that the vhost exists and user may not enter it.
func (c *Client) vhostClosed(user string) error {
	if user == "" || c.token() != "" {
		return c.failure(withKind(ErrVhost, "this login has no permission for vhost %q", c.opts.Vhost),
			"Choose another with --vhost, or grant it: in the token's scopes, or to the certificate's user.")
	}
	return c.failure(withKind(ErrVhost, "user %q has no permission for vhost %q", user, c.opts.Vhost),
		"Choose another with --vhost, or grant it:  "+c.grant(user))
}

func (c *Client) grant(user string) string {
	return safe.Command("rabbitmqctl", "set_permissions", "-p", c.opts.Vhost, user, "^$", ".*", ".*")
}

// errVhostUnknown is the kind of ErrVhost in which the vhost is known not to exist.
var errVhostUnknown = fmt.Errorf("%w", ErrVhost)

func (c *Client) vhostUnknown(address, known string) error {
	return c.failure(withKind(errVhostUnknown, "there is no vhost %q on %s", c.opts.Vhost, address),
		"Choose one with --vhost. "+known)
}
