//go:build linux

package node_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const asOwner = "BOLTHOLE_TEST_AS_NODE_OWNER"

// TestMain is also the program that owns a node and is killed.
func TestMain(m *testing.M) {
	if os.Getenv(asOwner) == "" {
		os.Exit(m.Run())
	}
	n, err := node.Start(context.Background(), node.Options{})
	if err == nil {
		_, err = n.Ctl(context.Background(), "await_startup")
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(n.Dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestANodeStaysOnLoopbackAndEndsWithItsKilledOwner(t *testing.T) {
	t.Parallel()
	brokertest.NeedsBroker(t)
	temp := filepath.Join(t.TempDir(), "with space")
	brokertest.Must(t, os.Mkdir(temp, 0o700))
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env = append(os.Environ(), asOwner+"=1", "TMPDIR="+temp, "RABBITMQ_USE_LONGNAME=true")
	owner.Stderr = t.Output()
	_, err1 := owner.StdinPipe()
	stdout, err2 := owner.StdoutPipe()
	brokertest.Must(t, errors.Join(err1, err2, owner.Start()))
	line, err := bufio.NewReader(stdout).ReadString('\n')
	brokertest.Must(t, err)
	dir := strings.TrimSpace(line)

	addresses := listeners(t, processesAt(dir))
	if len(addresses) < 4 {
		t.Errorf("want listeners for AMQP, HTTP, epmd and distribution: %v", addresses)
	}
	for _, address := range addresses {
		if !strings.HasPrefix(address, "0100007F:") &&
			!strings.HasPrefix(address, "00000000000000000000000001000000:") {
			t.Errorf("it listens on %s, which is not loopback", address)
		}
	}

	brokertest.Must(t, owner.Process.Kill())
	_ = owner.Wait()
	brokertest.Eventually(t, "its processes and its folder are gone", func() bool {
		left, _ := os.ReadDir(temp)
		return len(left)+len(processesAt(dir)) == 0
	})
}

// processesAt lists the /proc folders of the processes whose home is dir.
func processesAt(dir string) []string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(all, func(process string) bool {
		env, _ := os.ReadFile(process + "/environ")
		return !slices.Contains(strings.Split(string(env), "\x00"), "HOME="+dir)
	})
}

// listeners returns the addresses that processes listen on, as /proc/net/tcp writes them.
func listeners(t *testing.T, processes []string) (addresses []string) {
	open := map[string]bool{}
	for _, process := range processes {
		files, _ := filepath.Glob(process + "/fd/*")
		for _, file := range files {
			target, _ := os.Readlink(file)
			open[target] = true
		}
	}
	tables, _ := filepath.Glob("/proc/net/tcp*")
	for _, table := range tables {
		text, err := os.ReadFile(table)
		brokertest.Must(t, err)
		for row := range strings.Lines(string(text)) {
			const local, state, inode, listen = 1, 3, 9, "0A"
			if f := strings.Fields(row); f[state] == listen && open["socket:["+f[inode]+"]"] {
				addresses = append(addresses, f[local])
			}
		}
	}
	return addresses
}

func TestABadSettingFailsWithRabbitMQsReason(t *testing.T) {
	t.Parallel()
	brokertest.NeedsBroker(t)
	_, err := node.Start(t.Context(), node.Options{Config: []string{"no_such_setting = 1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v", err)
	}
}

func TestPortsAreNeverGivenOutTwice(t *testing.T) {
	seen := map[int]bool{}
	for range 30 {
		ports, err := node.FreePorts(10)
		brokertest.Must(t, err)
		for _, port := range ports {
			seen[port] = true
		}
	}
	if len(seen) != 300 {
		t.Errorf("got %d different ports of 300", len(seen))
	}
}
