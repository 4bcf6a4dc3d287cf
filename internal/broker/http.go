package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Causes that callers act on; test for them with errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("not permitted")
	ErrNoAPI     = errors.New("no management API") // nothing answers as one; AMQP may still work
)

// get decodes the management API's answer for path, which is already escaped.
func (c *Client) get(ctx context.Context, path string, query url.Values, into any) error {
	if len(c.opts.API) == 0 {
		return ErrNoAPI
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.opts.API[0]+"/api/"+path, nil)
	if err != nil {
		return err
	}
	req.URL.RawQuery = query.Encode()
	req.SetBasicAuth(c.opts.APIUser, c.opts.APIPassword)
	resp, err := c.http.Do(req)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoAPI, err)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(resp.Body).Decode(into)
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w", path, ErrNotFound)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s: %w", path, ErrForbidden)
	}
	return fmt.Errorf("%s: %s", path, resp.Status)
}
