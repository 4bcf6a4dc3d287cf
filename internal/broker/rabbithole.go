package broker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
)

// Call makes a management call with rabbit-hole. Read-only mode refuses any call that writes.
func Call[T any](ctx context.Context, c *Client, call func(*rabbithole.Client) (T, error)) (T, error) {
	return callThrough(transport{ctx: ctx, client: c}, call)
}

func callThrough[T any](t transport, call func(*rabbithole.Client) (T, error)) (T, error) {
	var admin rabbithole.Client
	admin.SetTransport(t)
	result, err := call(&admin)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return result, err
}

// Change is Call for a write, whose answer has nothing to read.
func (c *Client) Change(ctx context.Context, write func(*rabbithole.Client) (*http.Response, error)) error {
	_, err := Call(ctx, c, write) // the body is in memory, and needs no closing
	return err
}

// Vhosts names the vhosts that the user may see.
func (c *Client) Vhosts(ctx context.Context) (names []string, err error) {
	// The statistics are slow to gather, and rabbit-hole fails the whole list on an odd one.
	onlyNames := transport{ctx, c.InVhost(AllVhosts), "?columns=name&disable_stats=true"}
	vhosts, err := callThrough(onlyNames, (*rabbithole.Client).ListVhosts)
	for _, vhost := range vhosts {
		names = append(names, vhost.Name)
	}
	return names, err
}

// Tags returns the tags of the user who logs in to the management API.
func (c *Client) Tags(ctx context.Context) ([]string, error) {
	user, err := Call(ctx, c.InVhost(AllVhosts), (*rabbithole.Client).Whoami)
	if err != nil {
		return nil, err
	}
	return user.Tags, nil
}

// transport hands rabbit-hole's requests to Client.send, which adds what the library lacks:
// a context, failover, a path prefix, bearer tokens, keep-alive and the reason for a refusal.
type transport struct {
	ctx    context.Context
	client *Client
	query  string // for a call that takes none, with its "?"
}

func (t transport) RoundTrip(asked *http.Request) (*http.Response, error) {
	r := request{method: asked.Method, path: strings.TrimPrefix(asked.URL.RequestURI(), "/api/") + t.query}
	if asked.Body != nil {
		defer asked.Body.Close()
		var err error
		if r.body, err = io.ReadAll(asked.Body); err != nil {
			return nil, err
		}
	}
	answer, err := t.client.send(t.ctx, r)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(answer)), Request: asked}, nil
}
