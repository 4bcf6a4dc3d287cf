package inspect

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/tap"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Tap starts to take copies of what flows through an exchange, in a queue of its own. The caller must close it.
func Tap(ctx context.Context, c *Client, req tap.Request) (*tap.Tap, error) {
	if err := topology.CheckKey(req.Key); err != nil {
		return nil, err
	}
	t, err := topology.Load(ctx, c)
	if err != nil {
		return nil, err
	}
	found, err := mapOf(ctx, c, t).find(req.Exchange, topology.ExchangeKind)
	if err != nil {
		return nil, err
	}
	req.Exchange = found[0].Name
	return tap.Open(ctx, c, t, req)
}
