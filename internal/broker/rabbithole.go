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
	var admin rabbithole.Client
	admin.SetTransport(transport{ctx, c})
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

// transport hands rabbit-hole's requests to Client.send, which adds what the library lacks:
// a context, failover, a path prefix, bearer tokens, keep-alive and the reason for a refusal.
type transport struct {
	ctx    context.Context
	client *Client
}

func (t transport) RoundTrip(asked *http.Request) (*http.Response, error) {
	r := request{method: asked.Method, path: strings.TrimPrefix(asked.URL.RequestURI(), "/api/")}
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
