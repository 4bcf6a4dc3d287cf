package broker

import (
	"cmp"
	"net"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// login is the SASL step of one connection attempt.
type login struct {
	amqp.Authentication
	properties amqp.Table
	speaksAMQP bool // the other end has begun the AMQP handshake
}

func (c *Client) newLogin(purpose string) *login {
	l := &login{
		Authentication: &amqp.PlainAuth{Username: c.opts.User, Password: cmp.Or(c.token(), c.opts.Password)},
		properties:     amqp.Table{"product": "bolthole", "connection_name": "bolthole " + purpose},
	}
	if c.opts.External {
		l.Authentication = &amqp.ExternalAuth{}
	}
	return l
}

// Response also asks the broker to say when it refuses a login. Otherwise it
// waits three seconds and hangs up, which looks like a network fault. The AMQP
// client overwrites the capabilities it is given, and calls this just after.
func (l *login) Response() string {
	l.speaksAMQP = true
	if capabilities, ok := l.properties["capabilities"].(amqp.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return l.Authentication.Response()
}

// firstReadConn remembers the first bytes that the other end sent. The AMQP client reports a web
// server, a TLS alert and a reset alike as a bad frame.
type firstReadConn struct {
	net.Conn
	first atomic.Pointer[firstRead]
}

type firstRead struct {
	data string
	err  error
}

func (c *firstReadConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.first.Load() == nil {
		c.first.Store(&firstRead{string(p[:min(n, 8)]), err})
	}
	return n, err
}
