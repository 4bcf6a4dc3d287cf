package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// silence is an API that let the whole timeout pass without ever having answered.
type silence struct {
	err     error
	amqpToo bool // AMQP could not be reached either
	until   time.Time
}

func (l *learned) recentSilence() *silence {
	if s := l.apiSilence.Load(); s != nil && time.Now().Before(s.until) {
		return s
	}
	return nil
}

// Get decodes the management API's answer for path, which is already escaped.
func (c *Client) Get(ctx context.Context, path string, query url.Values, into any) error {
	if err := c.apiUnusable(); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	// If the API is slow to answer, AMQP is tried meanwhile: a host that drops
	// every packet then costs one timeout, not one for each protocol.
	amqpFailures := sync.OnceValue(func() noneReachable { return c.probeAMQP(bounded) })
	defer time.AfterFunc(c.opts.Timeout/4, func() { _ = amqpFailures() }).Stop()

	err := c.withToken(bounded, func() error { return c.getFromAnyNode(bounded, path, into) })
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if failures, ok := errors.AsType[noneReachable](err); ok {
		return c.explainNoAPI(failures, amqpFailures())
	}
	return err
}

// probeAMQP tells a broker that is down from one without the plugin. It
// returns nil unless neither protocol has ever answered, and AMQP does not now.
func (c *Client) probeAMQP(ctx context.Context) noneReachable {
	if c.opts.AMQPGuessed || c.learned.amqp.Load() != nil || c.learned.apiAnswered() {
		return nil
	}
	l, err := c.dialAnyNode(ctx, c.opts.AMQP, "probe", nil)
	if err == nil {
		l.Hangup()
	}
	failures, _ := errors.AsType[noneReachable](err)
	return failures
}

// apiUnusable returns what is known to be wrong without asking.
func (c *Client) apiUnusable() error {
	if len(c.opts.API) == 0 {
		return c.failure(mark(ErrNoAPI, "no management API is known for %s", c.Address()),
			"Give its address with --api or BOLTHOLE_API, such as http://HOST:15672.", worksWithoutAPI)
	}
	if c.opts.External && c.opts.APIPassword == "" && c.token() == "" {
		return c.failure(mark(ErrNoAPI, "the management API takes no certificate as a login, and no password is set"),
			"Give --user with BOLTHOLE_PASSWORD; AMQP goes on using the certificate.", worksWithoutAPI)
	}
	// A command that can do without the API waits for it once, not once for each request.
	if s := c.learned.recentSilence(); s != nil {
		return s.err
	}
	return nil
}

func (c *Client) getFromAnyNode(ctx context.Context, path string, into any) error {
	for retried := false; ; retried = true {
		address, err := c.chooseAPI(ctx)
		if err != nil {
			return err
		}
		err = c.fetch(ctx, address, path, into)
		if errors.Is(err, ErrNotFound) {
			err = c.explainNotFound(ctx, address, err)
		}
		failure, ok := errors.AsType[*unreachable](err)
		if !ok {
			return err
		}
		c.learned.api.Store(nil)
		if retried || len(c.opts.API) == 1 || ctx.Err() != nil {
			return noneReachable{failure}
		}
	}
}

// chooseAPI picks a node with a small request, since a share of the timeout
// may be too little for the real one.
func (c *Client) chooseAPI(ctx context.Context) (chosen string, err error) {
	if len(c.opts.API) == 1 {
		return c.opts.API[0], nil
	}
	if worked := c.learned.api.Load(); worked != nil {
		return *worked, nil
	}
	err = tryEach(ctx, c.opts.API, func(ctx context.Context, address string) error {
		chosen = address
		return c.probeAPI(ctx, address)
	})
	if err == nil {
		c.learned.api.Store(&chosen)
	}
	return chosen, err
}

// probeAPI asks for something that every management user may see.
func (c *Client) probeAPI(ctx context.Context, address string) error {
	err := c.fetch(ctx, address, "whoami", &struct{}{})
	if errors.Is(err, ErrNotFound) {
		return &unreachable{address: address, cause: "it answers 404 Not Found", next: checkPrefix}
	}
	return err
}

// fetch makes one request of one node.
func (c *Client) fetch(ctx context.Context, address, path string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, apiRoot(address)+path, nil)
	if err != nil {
		return err
	}
	c.sign(req)
	resp, err := c.http.Do(req)
	if err != nil {
		return c.explainTransport(address, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	what, _, _ := strings.Cut(path, "?")
	if resp.StatusCode != http.StatusOK || !strings.Contains(resp.Header.Get("Content-Type"), "json") {
		return c.explainReply(address, what, resp)
	}
	c.learned.apiHost.Store(&req.URL.Host)
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return c.explainNetwork(address, err)
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("read the management API's answer for %s: %w", what, err)
	}
	return nil
}

func apiRoot(address string) string {
	if strings.HasSuffix(address, "/") {
		return address
	}
	return address + "/api/"
}

func (c *Client) sign(req *http.Request) {
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "bolthole")
	if token := c.token(); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	} else {
		req.SetBasicAuth(c.opts.APIUser, c.opts.APIPassword)
	}
}
