//go:build linux

package chaos

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/Shopify/toxiproxy/v2/toxics"

	_ "github.com/bolthole-dev/bolthole/cmd" // so that a change to it voids cached results
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const seedEnv = "BOLTHOLE_CHAOS_SEED"

var (
	seed     = rand.Uint64N(1 << 32)
	cleanups []func()
)

func TestMain(m *testing.M) {
	toxics.Register("gate", new(gate))
	if text := os.Getenv(seedEnv); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			fmt.Fprintf(os.Stderr, "%s must be a whole number: %v\n", seedEnv, err)
			os.Exit(2)
		}
	}
	fmt.Printf("To repeat this run: %s=%d\n", seedEnv, seed)
	m.Run()
	tally.print(os.Stdout)
	for _, cleanup := range cleanups {
		cleanup()
	}
}

// diceFor depends on the seed and a name alone, so that -run repeats one trial as it was.
func diceFor(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

var buildOnce = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "bolthole-chaos-")
	if err != nil {
		return "", err
	}
	cleanups = append(cleanups, func() { _ = os.RemoveAll(dir) })
	binary := filepath.Join(dir, "bolthole")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if out, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "../../cmd/bolthole").
		CombinedOutput(); err != nil {
		return "", fmt.Errorf("build bolthole: %w\n%s", err, out)
	}
	return binary, nil
})

var nodeOptions = node.Options{Config: node.FastStats}

var startOnce = sync.OnceValues(func() (*node.Node, error) {
	n, err := node.Start(context.Background(), nodeOptions)
	if err == nil {
		cleanups = append(cleanups, n.Close)
	}
	return n, err
})

// ownNode is this package's node. A test that breaks it is not parallel, and repairs it.
func ownNode(t *testing.T) *node.Node {
	t.Helper()
	brokertest.NeedsBroker(t)
	n, err := startOnce()
	brokertest.Must(t, err)
	return n
}

func ctl(t *testing.T, n *node.Node, args ...string) {
	t.Helper()
	_, err := n.Ctl(context.Background(), args...) // not the test's context, which ends before a cleanup runs
	brokertest.Must(t, err)
}
