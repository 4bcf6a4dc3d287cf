package broker

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// identity is the part of the API's overview that says which broker it is.
// rabbit-hole's Overview lacks the cluster's name.
type identity struct {
	Cluster   string  `json:"cluster_name"`
	Version   Version `json:"rabbitmq_version"`
	Node      string
	Listeners []listener // empty without statistics or the monitoring tag
}

type listener struct {
	Node, Protocol string
	Port           int
}

func (c *Client) identify(ctx context.Context) (*identity, error) {
	if known := c.learned.identity.Load(); known != nil {
		return known, nil
	}
	var id identity
	query := url.Values{"columns": {"cluster_name,rabbitmq_version,node,listeners"}}
	if err := c.Get(ctx, "overview", query, &id); err != nil {
		return nil, err
	}
	c.learned.identity.Store(&id)
	return &id, nil
}

// amqpAddresses returns the addresses to dial. Guessed ones take the port that
// the API names, where it names one for their scheme.
func (c *Client) amqpAddresses(ctx context.Context) ([]string, error) {
	if len(c.opts.AMQP) == 0 {
		return nil, c.failure(withKind(ErrNoAMQP, "no AMQP address is known"), "Give one with --url or BOLTHOLE_URL.")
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

// checkSameCluster refuses a connection to another cluster than the API's. One's
// settings would otherwise decide what is safe to do to the other's messages.
func (c *Client) checkSameCluster(ctx context.Context, l *Link) error {
	if !c.learned.apiAnswered() {
		return nil
	}
	id, err := c.identify(ctx)
	if err == nil && id.Cluster != l.Cluster() {
		c.learned.identity.Store(nil) // the cluster may have been renamed, or have grown
		id, err = c.identify(ctx)
	}
	guessed := c.opts.AMQPGuessed || c.opts.APIGuessed
	next := "Give --url and --api of the same broker; \"bolthole context show\" says where each is from."
	switch {
	case guessed && (err != nil || id.Cluster == l.Cluster()):
		return err
	case guessed:
		next = "One of the two addresses was a guess. Give both: --url and --api."
	case err != nil || !id.excludes(l.Cluster()):
		return nil //nolint:nilerr // given addresses are believed until they are proved wrong
	}
	return c.failure(fmt.Errorf("AMQP at %s is cluster %q, but the management API is cluster %q", c.Address(),
		l.Cluster(), id.Cluster), next)
}

// excludes reports whether a node that gives this cluster name cannot be of the cluster.
// In a cluster that nobody has named, each node gives a name of its own: NAME@HOST.
func (id *identity) excludes(cluster string) bool {
	if cluster == "" || id.Cluster == "" || cluster == id.Cluster { // an AMQP proxy may give none
		return false
	}
	named := !strings.Contains(cluster, "@") || !strings.Contains(id.Cluster, "@")
	oneNode := len(id.Listeners) > 0 &&
		!slices.ContainsFunc(id.Listeners, func(l listener) bool { return l.Node != id.Node })
	return named || oneNode
}
