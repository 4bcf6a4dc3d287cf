package topology_test

import (
	"slices"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func TestMain(m *testing.M) { brokertest.Main(m) }

func load(t *testing.T, v *brokertest.Vhost) *topology.Topology {
	t.Helper()
	loaded, err := topology.Load(t.Context(), v.Client())
	brokertest.Must(t, err)
	return loaded
}

func requireNames(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
