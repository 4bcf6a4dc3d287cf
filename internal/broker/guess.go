package broker

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
)

// identity is the part of the API's overview that says which broker it is.
// rabbit-hole's Overview lacks the cluster's name.
type identity struct {
	Cluster   string  `json:"cluster_name"`
	Version   Version `json:"rabbitmq_version"`
	Node      string
	Listeners []struct { // empty without statistics or the monitoring tag
		Node, Protocol string
		Port           int
	}
}

func (c *Client) identify(ctx context.Context) (*identity, error) {
	if known := c.learned.overview.Load(); known != nil {
		return known, nil
	}
	var id identity
	query := url.Values{"columns": {"cluster_name,rabbitmq_version,node,listeners"}}
	if err := c.Get(ctx, "overview", query, &id); err != nil {
		return nil, err
	}
	c.learned.overview.Store(&id)
	return &id, nil
}

// amqpAddresses returns the addresses to dial. Guessed ones take the port that
// the API names, where it names one for their scheme.
func (c *Client) amqpAddresses(ctx context.Context) ([]string, error) {
	if len(c.opts.AMQP) == 0 {
		return nil, c.failure(mark(ErrNoAMQP, "no AMQP address is known"), "Give one with --url or BOLTHOLE_URL.")
	}
	if !c.opts.AMQPGuessed {
		return c.opts.AMQP, nil
	}
	id, err := c.identify(ctx)
	if err != nil {
		return nil, err
	}
	protocols := map[string]string{"amqp": "amqp", "amqps": "amqp/ssl"}
	addresses := slices.Clone(c.opts.AMQP)
	for i, address := range addresses {
		u, err := url.Parse(address)
		if err != nil {
			return nil, err
		}
		for _, listener := range id.Listeners {
			if listener.Node == id.Node && listener.Protocol == protocols[u.Scheme] {
				addresses[i] = u.Scheme + "://" + net.JoinHostPort(u.Hostname(), strconv.Itoa(listener.Port))
			}
		}
	}
	return addresses, nil
}

// checkGuess refuses a connection to another cluster than the API's. With two
// brokers on one host, as tunnels make them, one's settings would otherwise
// decide what is safe to do to the other's messages.
func (c *Client) checkGuess(ctx context.Context, l *Link) error {
	if !c.opts.AMQPGuessed && !c.opts.APIGuessed || !c.learned.apiAnswered() {
		return nil
	}
	id, err := c.identify(ctx)
	if err != nil {
		return err
	}
	if cluster, _ := l.Properties["cluster_name"].(string); cluster != id.Cluster {
		return c.failure(fmt.Errorf("AMQP at %s is cluster %q, but the management API is cluster %q", c.Address(),
			cluster, id.Cluster),
			"One of the two addresses was a guess. Give both: --url and --api.")
	}
	return nil
}
