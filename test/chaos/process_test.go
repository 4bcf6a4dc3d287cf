//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The exit codes of docs/scripting.md, and what stands for a death by signal.
const (
	exitDone        = 0
	exitFailed      = 1
	exitPartial     = 3
	exitRefused     = 4
	exitInterrupted = 130
	killed          = -1
)

// operator runs the built bolthole with a home and a state folder of its own.
type operator struct {
	t    *testing.T
	home string
	env  []string
}

func newOperator(t *testing.T, env ...string) operator {
	home := t.TempDir()
	return operator{
		t, home, append(env, "GORACE=atexit_sleep_ms=0 halt_on_error=1", "HOME="+home,
			state.Env+"="+filepath.Join(home, "state")),
	}
}

// stateFiles lists the files in a folder of the state folder.
func (o operator) stateFiles(folder string) []string {
	paths, _ := filepath.Glob(filepath.Join(o.home, "state", folder, "*.jsonl"))
	return paths
}

// history lists the operator's runs, newest first.
func (o operator) history() []report {
	o.t.Helper()
	var list struct{ Runs []report }
	o.command("history", "-o", "json").start().exits(exitDone).decode(&list)
	return list.Runs
}

// process is one bolthole command.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	ended          event
	keyboard       *os.File // nil without a terminal
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o operator) command(args ...string) *process {
	o.t.Helper()
	binary, err := buildOnce()
	brokertest.Must(o.t, err)
	p := &process{t: o.t, cmd: exec.CommandContext(o.t.Context(), binary, args...), ended: newEvent()}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = o.env, o.home, &p.stdout, &p.stderr
	return p
}

// onTerminal gives the process a terminal for its questions.
func (p *process) onTerminal() *process {
	keyboard, terminal, err := pty.Open()
	brokertest.Must(p.t, err)
	p.t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	p.cmd.Stdin, p.cmd.Stderr, p.keyboard = terminal, terminal, keyboard
	go func() { _, _ = io.Copy(&p.stderr, keyboard) }()
	return p
}

func (p *process) typeLine(line any) {
	_, err := fmt.Fprintln(p.keyboard, line)
	brokertest.Must(p.t, err)
}

// prompts waits until the process asks for its count, and reports whether it did.
func (p *process) prompts() bool {
	asks := func() bool { return strings.Contains(p.stderr.String(), "to go ahead:") }
	brokertest.Eventually(p.t, "it asks or ends", func() bool { return asks() || p.ended.happened() })
	return asks()
}

func (p *process) start() *process {
	p.t.Helper()
	brokertest.Must(p.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		p.ended.happen()
	}()
	return p
}

func (p *process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) } // it may just have ended

// limitFiles fails each write past a size, as a full disk would, without the right to mount one.
func (p *process) limitFiles(size uint64) {
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size},
		nil); !errors.Is(err, unix.ESRCH) {
		brokertest.Must(p.t, err)
	}
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	if !await(p.ended) {
		p.t.Fatalf("it does not end: %s", p)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(want int) *process {
	p.t.Helper()
	if got := p.wait(); got != want {
		p.t.Fatalf("exit code %d, want %d: %s", got, want, p)
	}
	return p
}

// says requires each phrase on stdout or stderr.
func (p *process) says(phrases ...string) *process {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stdout.String()+p.stderr.String(), phrase) {
			p.t.Errorf("it does not say %q: %s", phrase, p)
		}
	}
	return p
}

func (p *process) decode(into any) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), into); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
}

func (p *process) String() string {
	stdout := p.stdout.String()
	if len(stdout) > 1200 {
		stdout = stdout[:400] + "\n...\n" + stdout[len(stdout)-800:]
	}
	return fmt.Sprintf("bolthole %s\n%s%s", strings.Join(p.cmd.Args[1:], " "), &p.stderr, stdout)
}
