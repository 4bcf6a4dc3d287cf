//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func buildStatic(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "bolthole")
	if out, err := exec.Command("env", "CGO_ENABLED=0", "go", "build", "-o", path, "../../cmd/bolthole").
		CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// A library that asks the terminal for its colours waits seconds on one that never answers.
func TestStartUpOnASilentTerminal(t *testing.T) {
	binary, v := buildStatic(t), brokertest.New(t)
	v.Queue("dlq")
	env := []string{"TERM=xterm-256color", "HOME=" + t.TempDir(), "BOLTHOLE_URL=" + v.AMQP(), "BOLTHOLE_API=" + v.API}
	onTerminal := func(cmd *exec.Cmd) {
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
		brokertest.Must(t, err)
		defer terminal.Close()
		shown, _ := io.ReadAll(terminal) // Linux ends it with EIO
		brokertest.Must(t, cmd.Wait())
		if len(shown) == 0 || bytes.Contains(shown, []byte("\x1b]")) || bytes.Contains(shown, []byte("\x1b[6n")) {
			t.Fatalf("%q printed nothing, or asked the terminal a question: %q", cmd.Args, shown)
		}
	}
	onPipe := func(cmd *exec.Cmd) {
		_, err := cmd.Output()
		brokertest.Must(t, err)
	}
	runs := 41
	if testing.Short() {
		runs = 5
	}
	for _, command := range []string{"version", "context show", "queues"} {
		var times [2][]time.Duration
		for range runs {
			for i, run := range []func(*exec.Cmd){onTerminal, onPipe} {
				cmd := exec.Command(binary, strings.Fields(command)...)
				cmd.Env = env
				start := time.Now()
				run(cmd)
				times[i] = append(times[i], time.Since(start))
			}
		}
		terminal, pipe := slices.Sorted(slices.Values(times[0]))[runs/2], slices.Sorted(slices.Values(times[1]))[runs/2]
		fmt.Printf("FIGURE %s: %s, median of %d: silent terminal %.1f ms, pipe %.1f ms, %.2fx\n",
			t.Name(), command, runs, terminal.Seconds()*1000, pipe.Seconds()*1000, terminal.Seconds()/pipe.Seconds())
	}
}

func TestWaitOnAHungBroker(t *testing.T) {
	const timeout = time.Second
	binary, v := buildStatic(t), brokertest.New(t)
	v.Queue("dlq")
	v.Publish("", "dlq", brokertest.Numbered(1)...)
	hung, err := net.Listen("tcp", "127.0.0.1:0") // the kernel takes connections that nothing accepts
	brokertest.Must(t, err)
	defer hung.Close()
	hungURL, hungAPI := fmt.Sprintf("amqp://%s/%s", hung.Addr(), v.Name), fmt.Sprint("http://", hung.Addr())

	for _, c := range []struct{ what, url, api string }{
		{"both hung", hungURL, hungAPI}, {"API hung", v.AMQP(), hungAPI}, {"AMQP hung", hungURL, v.API},
	} {
		fmt.Printf("FIGURE %s: %s, time to end over --timeout %s:", t.Name(), c.what, timeout)
		for _, command := range []string{"queues dlq", "describe dlq", "doctor", "peek dlq", "redrive dlq --dry-run"} {
			cmd := exec.Command(binary,
				append(strings.Fields(command), "--url", c.url, "--api", c.api, "--timeout", timeout.String())...)
			cmd.Env = []string{"HOME=" + t.TempDir()}
			start := time.Now()
			if out, _ := cmd.CombinedOutput(); !slices.Contains([]int{0, 5}, cmd.ProcessState.ExitCode()) &&
				!bytes.Contains(out, []byte("timed out")) {
				t.Errorf("%s with %s failed for another reason:\n%s", command, c.what, out)
			}
			fmt.Printf(" %s %.2fx", strings.Fields(command)[0], time.Since(start).Seconds()/timeout.Seconds())
		}
		fmt.Println()
	}
}
