package inspect

import (
	"context"
	"slices"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Diagnose says what is wrong with the vhost and its cluster, worst first. It asks only the management API.
// Findings that the context or ignore names are only counted.
func Diagnose(ctx context.Context, c *Client, ignore ...config.Ignore) (*view.Diagnosis, error) {
	facts, err := doctor.Gather(ctx, c)
	if err != nil {
		return nil, err
	}
	facts.Ignore = slices.Concat(facts.Ignore, ignore)
	return view.DiagnosisOf(facts), nil
}
