// Package brokertest gives each test a vhost of its own on a real RabbitMQ.
// Only tests import it.
package brokertest

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// Patience is how long a test waits for a condition before it fails.
const Patience = 90 * time.Second

// Broker is a RabbitMQ on which guest is an administrator.
type Broker struct {
	URL    string   // with credentials, without a vhost
	API    string   // without credentials
	CtlEnv []string // with these variables a shell finds rabbitmqctl, aimed at this broker
}

var started *node.Node

// Main is the TestMain of a package that uses the shared node. Under
// `make test` that node is already running; else the first test starts one.
func Main(m *testing.M) {
	journals, err := os.MkdirTemp("", "bolthole-test-")
	if err != nil {
		panic(err)
	}
	_ = os.Setenv(state.Env, journals)
	code := m.Run()
	_ = os.RemoveAll(journals)
	if started != nil {
		started.Close()
	}
	os.Exit(code)
}

var shared = sync.OnceValues(func() (Broker, error) {
	if url := os.Getenv(node.SharedURLEnv); url != "" {
		return Broker{url, os.Getenv(node.SharedAPIEnv), strings.Split(os.Getenv(node.SharedCtlEnv), "\n")}, nil
	}
	var err error
	if started, _, err = node.StartShared(context.Background(), os.Stderr); err != nil {
		return Broker{}, err
	}
	return On(started), nil
})

// NeedsBroker skips a test under -short, which is how `make unit` runs without a list of tests.
// Shared and StartNode call it, so only a test that gets its broker in another way has to.
func NeedsBroker(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a broker, and -short starts none")
	}
}

// Shared returns the node that tests share. Without one the test fails.
func Shared(t testing.TB) Broker {
	t.Helper()
	NeedsBroker(t)
	b, err := shared()
	Must(t, err)
	return b
}

// StartNode starts a node for one test, which may then break it.
func StartNode(t testing.TB, opts node.Options) *node.Node {
	t.Helper()
	NeedsBroker(t)
	n, err := node.Start(t.Context(), opts)
	Must(t, err)
	t.Cleanup(n.Close)
	return n
}

// Absent names a broker that is not there, on ports that this process has claimed.
func Absent(t testing.TB) Broker {
	t.Helper()
	ports, err := node.FreePorts(2)
	Must(t, err)
	n := node.Node{AMQPPort: ports[0], APIPort: ports[1]}
	return Broker{URL: n.URL(), API: n.API()}
}

// On returns the broker that a node runs.
func On(n *node.Node) Broker { return Broker{n.URL(), n.API(), n.Env()} }

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until the condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Receive waits for the next value on a channel.
func Receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value, ok := <-from:
		if !ok {
			t.Fatal("the channel closed")
		}
		return value
	case <-time.After(Patience):
		t.Fatal("gave up waiting to receive")
		panic("unreachable")
	}
}
