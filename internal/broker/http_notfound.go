package broker

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// explainNotFound finds out what a 404 is about. The reply is the same for a missing queue, a
// missing vhost, a wrong path prefix, a decoded "%2F" and, from RabbitMQ 4.3, a forbidden vhost.
func (c *Client) explainNotFound(ctx context.Context, address string, r request, notFound error) error {
	// Every vhost has this exchange, and it cannot be deleted.
	exchange := "exchanges/" + url.PathEscape(c.opts.Vhost) + "/amq.direct?disable_stats=true"
	vhostErr := ErrNotFound
	if c.opts.Vhost != AllVhosts {
		_, vhostErr = c.sendTo(ctx, address, get(exchange))
	}
	if errors.Is(vhostErr, ErrNotFound) {
		if err := c.probeAPI(ctx, address); err != nil {
			return err
		}
	}
	switch {
	case vhostErr == nil && c.opts.Vhost == "/": // its %2F has just got through
		return notFound
	case c.proxyDecodes(ctx, address, r):
		return c.PathDecoded()
	case c.opts.Vhost == AllVhosts:
		return notFound
	case errors.Is(vhostErr, ErrNotFound):
		return c.explainHiddenVhost(ctx, address)
	}
	return cmp.Or(vhostErr, notFound)
}

// proxyDecodes reports whether r has a %2F in its path that does not reach RabbitMQ as it is.
func (c *Client) proxyDecodes(ctx context.Context, address string, r request) bool {
	if path, _, _ := strings.Cut(r.path, "?"); !strings.Contains(path, "%2F") {
		return false
	}
	// RabbitMQ tells any user that this is no port number. With a real slash in it, the path is unknown.
	_, err := c.sendTo(ctx, address, get("health/checks/port-listener/a%2Fb"))
	return errors.Is(err, ErrNotFound)
}

// PathDecoded is the error for a request that reached another vhost or name than its own. It wraps ErrNoAPI.
func (c *Client) PathDecoded() error {
	return c.failure(withKind(ErrNoAPI,
		"a proxy before the management API decodes %%2F, so no vhost or name with a slash can be asked for"),
		"Have the proxy pass paths on unchanged: in nginx, proxy_pass with nothing after the port.", bypassProxy)
}

// explainHiddenVhost says why the API answers 404 for the client's vhost.
func (c *Client) explainHiddenVhost(ctx context.Context, address string) error {
	vhosts, err := c.Vhosts(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(vhosts, c.opts.Vhost) { // the monitoring tag shows a vhost, and does not open it
		return c.vhostClosed(c.opts.APIUser)
	}
	id, idErr := c.InVhost(AllVhosts).identify(ctx)
	tags, tagsErr := c.Tags(ctx)
	if err := cmp.Or(idErr, tagsErr); err != nil {
		return err
	}
	seen := "This login sees: " + cmp.Or(ListNames(vhosts), "none")
	if !id.Version.AtLeast(4, 3) || slices.Contains(tags, "monitoring") || slices.Contains(tags, "administrator") {
		return c.vhostUnknown(address, seen)
	}
	// AMQP still tells a missing vhost from a forbidden one.
	if !c.opts.AMQPGuessed && c.opts.User == c.opts.APIUser {
		l, err := c.dialAnyNode(ctx, c.opts.AMQP, "probe", nil)
		switch {
		case err == nil:
			l.Hangup()
		case errors.Is(err, errVhostUnknown):
			return c.vhostUnknown(address, seen)
		case errors.Is(err, ErrVhost):
			return err
		}
	}
	return c.failure(
		withKind(ErrVhost, "this login has no permission for vhost %q, or %s has no such vhost", c.opts.Vhost, address),
		"Choose one with --vhost. "+seen, "If it exists, grant it:  "+c.grant(cmp.Or(c.opts.APIUser, "USER")))
}

// ListNames joins the first few names for a message, each as a shell would take it.
func ListNames(names []string) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = safe.Word(name)
	}
	return human.Some(words, 10)
}
