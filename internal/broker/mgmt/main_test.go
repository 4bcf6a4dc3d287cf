package mgmt_test

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { brokertest.Main(m) }
