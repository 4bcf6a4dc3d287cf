package inspect

import (
	"context"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Diagnose says what is wrong with the vhost and its cluster, worst first. It asks only the management API.
func Diagnose(ctx context.Context, c *Client) (*view.Diagnosis, error) {
	facts, err := doctor.Gather(ctx, c)
	if err != nil {
		return nil, err
	}
	return view.DiagnosisOf(facts), nil
}
