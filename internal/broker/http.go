package broker

import (
	"bytes"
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

// errCrashed marks an answer with status 500. A read that meets it is repeated once, since it can come of a race in the
// broker: on 3.10, of two requests that are the first to need a cache of statistics, one crashes.
var errCrashed = errors.New("the management API crashed")

// apiTimeout records that the API, which has never answered, let the whole timeout pass.
type apiTimeout struct {
	err      error
	amqpDown bool // AMQP could not be reached either
	until    time.Time
}

func (l *learned) recentAPITimeout() *apiTimeout {
	if s := l.apiTimeout.Load(); s != nil && time.Now().Before(s.until) {
		return s
	}
	return nil
}

// request is one call of the management API.
type request struct {
	method string
	path   string // escaped, with its query, and without the leading /api/
	body   []byte
}

func get(path string) request { return request{method: http.MethodGet, path: path} }

func (r request) writes() bool { return r.method != http.MethodGet }

// Get decodes the management API's answer for path, which is already escaped.
// It is for the answers that rabbit-hole misreads; Call is for the others.
// A json.Unmarshaler is given the answer unchecked.
func (c *Client) Get(ctx context.Context, path string, query url.Values, into any) error {
	r := get(path)
	if len(query) > 0 {
		r.path += "?" + query.Encode()
	}
	answer, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	if reader, ok := into.(json.Unmarshaler); ok { // json.Unmarshal would first scan all of it, twice.
		err = reader.UnmarshalJSON(answer)
	} else {
		err = json.Unmarshal(answer, into)
	}
	if err != nil {
		return fmt.Errorf("read the management API's answer for %s: %w", path, err)
	}
	return nil
}

// Delete is for a call that rabbit-hole lacks. path is already escaped.
func (c *Client) Delete(ctx context.Context, path string) error {
	_, err := c.send(ctx, request{method: http.MethodDelete, path: path})
	return err
}

// send is the one way to the management API. It returns the body of the answer.
func (c *Client) send(ctx context.Context, r request) (answer []byte, err error) {
	if err := c.MayChange(); err != nil && r.writes() {
		return nil, err
	}
	if err := c.apiUnusable(); err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	// If the API is slow to answer, AMQP is tried meanwhile: a host that drops
	// every packet then costs one timeout, not one for each protocol.
	amqpFailures := sync.OnceValue(func() noneReachable { return c.probeAMQP(bounded) })
	defer time.AfterFunc(c.opts.Timeout/4, func() { _ = amqpFailures() }).Stop()

	err = c.withFreshToken(bounded, func() (err error) {
		answer, err = c.sendToAnyNode(bounded, r)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failures, ok := errors.AsType[noneReachable](err); ok {
		return nil, c.explainNoAPI(failures, amqpFailures())
	}
	return answer, err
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
		return c.failure(withKind(ErrNoAPI, "no management API is known for %s", c.Address()),
			"Give its address with --api or BOLTHOLE_API, such as http://HOST:15672.", worksWithoutAPI)
	}
	if c.opts.External && c.opts.APIPassword == "" && c.token() == "" {
		return c.failure(
			withKind(ErrNoAPI, "the management API takes no certificate as a login, and no password is set"),
			"Give --user with BOLTHOLE_PASSWORD; AMQP goes on using the certificate.", worksWithoutAPI)
	}
	// A command that can do without the API waits for it once, not once for each request.
	if s := c.learned.recentAPITimeout(); s != nil {
		return s.err
	}
	return nil
}

// sendToAnyNode repeats a read on another node if the first has gone. It never
// repeats a write, which the first node may have carried out.
func (c *Client) sendToAnyNode(ctx context.Context, r request) ([]byte, error) {
	for retried := false; ; retried = true {
		address, err := c.chooseAPI(ctx)
		if err != nil {
			return nil, err
		}
		// A write has no answer to check, and could land in another vhost.
		if r.writes() && c.proxyDecodes(ctx, address, r) {
			return nil, c.PathDecoded()
		}
		answer, err := c.sendTo(ctx, address, r)
		if errors.Is(err, errCrashed) && !r.writes() {
			answer, err = c.sendTo(ctx, address, r)
		}
		if errors.Is(err, ErrNotFound) {
			err = c.explainNotFound(ctx, address, r, err)
		} else if errors.Is(err, ErrForbidden) && c.proxyDecodes(ctx, address, r) {
			err = c.PathDecoded() // vhosts/%2F/channels has become a path for administrators
		}
		failure, ok := errors.AsType[*unreachable](err)
		if !ok {
			return answer, err
		}
		c.learned.api.Store(nil)
		if retried || r.writes() || len(c.opts.API) == 1 || ctx.Err() != nil {
			return nil, noneReachable{failure}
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
	_, err := c.sendTo(ctx, address, get("whoami"))
	if errors.Is(err, ErrNotFound) {
		return &unreachable{address: address, cause: "it answers 404 Not Found", next: checkPrefix}
	}
	return err
}

// sendTo makes one request of one node.
func (c *Client) sendTo(ctx context.Context, address string, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, apiRoot(address)+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	c.setHeaders(req)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.explainTransport(address, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if !r.answeredBy(resp) {
		what, _, _ := strings.Cut(r.path, "?")
		return nil, c.explainReply(address, what, r.writes(), resp)
	}
	c.learned.apiHost.Store(&req.URL.Host)
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.explainNetwork(address, err)
	}
	return answer, nil
}

// answeredBy reports whether resp is RabbitMQ's answer, rather than a refusal or a proxy's page.
func (r request) answeredBy(resp *http.Response) bool {
	isJSON := strings.Contains(resp.Header.Get("Content-Type"), "json")
	switch resp.StatusCode {
	case http.StatusOK:
		return isJSON && !r.writes()
	case http.StatusCreated, http.StatusNoContent:
		return r.writes()
	case http.StatusServiceUnavailable: // RabbitMQ gives this status to a health check that fails
		return isJSON && strings.HasPrefix(r.path, "health/")
	}
	return false
}

func apiRoot(address string) string {
	if strings.HasSuffix(address, "/") {
		return address
	}
	return address + "/api/"
}

func (c *Client) setHeaders(req *http.Request) {
	if req.ContentLength > 0 {
		req.Header.Set("Content-Type", "application/json")
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "bolthole")
	if token := c.token(); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	} else {
		req.SetBasicAuth(c.opts.APIUser, c.opts.APIPassword)
	}
}
