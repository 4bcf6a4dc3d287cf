//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// system is an application in a vhost of its own.
type system struct {
	*brokertest.Vhost
	t   *testing.T
	app application
}

// park runs the broken application until it has parked its three orders.
func park(t *testing.T, app application) *system {
	s := &system{Vhost: brokertest.New(t), t: t, app: app}
	w := s.start("broken", true)
	brokertest.Eventually(t, "the application declares "+app.parkedIn, func() bool {
		_, err := s.Admin.GetQueue(s.Name, app.parkedIn)
		return err == nil
	})
	s.WaitDepth(app.parkedIn, 3)
	s.stop(w)
	return s
}

// handlesAll runs the flaky application until every order has succeeded.
func (s *system) handlesAll() {
	w := s.start("flaky", false)
	for _, order := range []string{"101", "102", "103"} {
		brokertest.Eventually(s.t, "order "+order+" is handled", func() bool {
			return strings.Contains(w.output(), "handled "+order)
		})
	}
	if output := s.stop(w); strings.Count(output, "handled") != 3 {
		s.t.Errorf("an order was handled twice:\n%s", output)
	}
	s.WaitDepth(s.app.parkedIn, 0)
}

type worker struct {
	cmd *exec.Cmd
	log string
}

func (s *system) start(handler string, publish bool) worker {
	words := strings.Fields(s.app.command)
	w := worker{exec.CommandContext(s.t.Context(), words[0], words[1:]...), filepath.Join(s.t.TempDir(), "log")}
	log, err := os.Create(w.log)
	brokertest.Must(s.t, err)
	w.cmd.Env = append(os.Environ(), "AMQP_URL="+s.AMQP(), "HANDLER="+handler, "PUBLISH="+strconv.FormatBool(publish),
		"C_FORCE_ROOT=1")
	w.cmd.Stdout, w.cmd.Stderr = log, log
	brokertest.Must(s.t, w.cmd.Start())
	brokertest.Must(s.t, log.Close())
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("%s, %s:\n%s", s.app.command, handler, w.output())
		}
	})
	return w
}

func (w worker) output() string {
	text, _ := os.ReadFile(w.log)
	return string(text)
}

// stop ends a worker and returns its output. A worker acks after it has parked
// or printed, so what it still held comes back to orders, and is cleared away.
func (s *system) stop(w worker) string {
	brokertest.Must(s.t, w.cmd.Process.Kill())
	_ = w.cmd.Wait()
	brokertest.Eventually(s.t, "the worker's connections close", func() bool {
		q, err := s.Ch.QueueDeclarePassive("orders", true, false, false, false, nil)
		return err == nil && q.Consumers == 0
	})
	_, err := s.Ch.QueuePurge("orders", false)
	brokertest.Must(s.t, err)
	return w.output()
}

// bolthole runs the binary and requires an exit code. It returns stdout, and all that was printed.
func (s *system) bolthole(want int, args ...string) (stdout []byte, said string) {
	s.t.Helper()
	var stderr strings.Builder
	home := s.t.TempDir()
	cmd := exec.CommandContext(s.t.Context(), "bolthole", args...)
	cmd.Env = []string{
		"HOME=" + home, "BOLTHOLE_STATE_DIR=" + home, "BOLTHOLE_URL=" + s.AMQP(), "BOLTHOLE_API=" + s.API,
	}
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	said = stderr.String() + string(stdout)
	if cmd.ProcessState.ExitCode() != want {
		s.t.Fatalf("bolthole %q: %v, want exit code %d\n%s", args, err, want, said)
	}
	if args[0] == "redrive" {
		s.t.Logf("bolthole %s\n%s", strings.Join(args, " "), said)
	}
	return stdout, said
}

type peeked struct {
	Messages []struct{ Origin, Error, Framework string }
	Groups   []struct{ Value string }
}

func (s *system) peek(flags ...string) (p peeked) {
	s.t.Helper()
	stdout, _ := s.bolthole(0, append([]string{"peek", s.app.parkedIn, "-o", "json"}, flags...)...)
	brokertest.Must(s.t, json.Unmarshal(stdout, &p))
	return p
}
