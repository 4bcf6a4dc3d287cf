package broker

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// link is an AMQP connection with its socket. Closing the socket is the only
// way to end a call that the broker does not answer.
type link struct {
	*amqp.Connection
	socket  net.Conn
	timeout time.Duration
}

// dial opens a connection that the broker lists as "bolthole <purpose>".
// wrap, when not nil, sits between the AMQP client and the decrypted stream.
func (c *Client) dial(ctx context.Context, purpose string, wrap func(net.Conn) net.Conn) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	address, err := url.Parse(c.Address())
	if err != nil {
		return nil, err
	}
	var socket net.Conn
	if address.Scheme == "amqps" {
		socket, err = (&tls.Dialer{Config: c.opts.TLS}).DialContext(ctx, "tcp", address.Host)
	} else {
		socket, err = (&net.Dialer{}).DialContext(ctx, "tcp", address.Host)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", address.Host, err)
	}
	if wrap != nil {
		socket = wrap(socket)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn, err := amqp.Open(socket, amqp.Config{
		SASL:       []amqp.Authentication{&amqp.PlainAuth{Username: c.opts.User, Password: c.opts.Password}},
		Vhost:      c.opts.Vhost,
		Heartbeat:  10 * time.Second,
		FrameSize:  amqp.FrameSizeUnlimited, // the broker's frame_max decides
		Locale:     "en_US",
		Properties: amqp.Table{"product": "bolthole", "connection_name": "bolthole " + purpose},
	})
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("log in to %s: %w", address.Host, err)
	}
	return &link{Connection: conn, socket: socket, timeout: c.opts.Timeout}, nil
}
