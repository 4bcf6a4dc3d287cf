//go:build bench

// Package bench measures the figures in docs/performance.md.
package bench

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { brokertest.Main(m) }
