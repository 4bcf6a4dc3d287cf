package broker

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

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

// Change makes one write to the management API.
func (c *Client) Change(ctx context.Context, write func(*rabbithole.Client) (*http.Response, error)) error {
	if err := errors.Join(c.MayChange(), c.apiUnusable()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	return c.withToken(ctx, func() error {
		address, err := c.chooseAPI(ctx)
		if err != nil {
			return err
		}
		admin, err := rabbithole.NewTLSClient("", "", "", changeTransport{ctx, c, address})
		if err != nil {
			return err
		}
		resp, err := write(admin)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			return failed.Err
		} else if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

// changeTransport gives rabbit-hole what it lacks: a context, a path prefix,
// bearer tokens, and the reason for a refusal.
type changeTransport struct {
	ctx     context.Context
	client  *Client
	address string
}

func (t changeTransport) RoundTrip(asked *http.Request) (*http.Response, error) {
	path := strings.TrimPrefix(asked.URL.EscapedPath(), "/api/")
	req, err := http.NewRequestWithContext(t.ctx, asked.Method, apiRoot(t.address)+path, asked.Body)
	if err != nil {
		return nil, err
	}
	req.Header, req.ContentLength = asked.Header.Clone(), asked.ContentLength
	t.client.sign(req)
	resp, err := t.client.http.Do(req)
	if err != nil {
		return nil, t.client.explainTransport(t.address, errors.Unwrap(err))
	}
	if resp.StatusCode != http.StatusCreated && resp.StatusCode != http.StatusNoContent {
		defer resp.Body.Close()
		return nil, t.client.explainReply(t.address, path, resp)
	}
	return resp, nil
}
