//go:build unix

package acceptance

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

// onTerminal starts bolthole as a login shell would.
func (u *user) onTerminal(width, height int, args ...string) (*terminal.Terminal, *exec.Cmd) {
	term, err := terminal.Open(width, height)
	brokertest.Must(u.t, err)
	u.t.Cleanup(term.Close)
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = term.TTY, term.TTY, term.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	brokertest.Must(u.t, cmd.Start())
	return term, cmd
}

func TestUIWithoutATerminalNamesTheCommands(t *testing.T) {
	t.Parallel()
	newUser(t, nil).run(exitUsage).
		says("needs a terminal", "bolthole doctor", "bolthole peek QUEUE", "bolthole redrive QUEUE")
}

func TestUIWorksWithNoTERMAndNoSizeAndIsResized(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work")
	term, cmd := newUser(t, v).onTerminal(0, 0, "--read-only")
	brokertest.Must(t, term.Await(t.Context(), "read-only", "+ 1 node up", "work", "q quit"))
	brokertest.Must(t, term.Resize(170, 40))
	brokertest.Must(t, term.Until(t.Context(), func(screen string) bool {
		return strings.Contains(screen, strings.Repeat("-", 170))
	}))
	term.Type("q")
	brokertest.Must(t, cmd.Wait())
}

func TestUISettlesARunWhenItsTerminalHangsUp(t *testing.T) {
	t.Parallel()
	const total = 600
	v := brokertest.New(t)
	v.Queue("dlq")
	v.Queue("work", brokertest.DeadLettersTo("dlq"))
	v.Publish("", "work", brokertest.Numbered(total)...)
	v.Reject("work", total)
	v.WaitDepth("dlq", total)
	u := newUser(t, v)
	u.env = append(u.env, terminal.Env...)
	term, cmd := u.onTerminal(80, 24)
	for _, step := range [][2]string{
		{"", "node up"}, {":dlq\r", "600 read"}, {"r", "Type 600"}, {"l5\r", "at most 5 a second"},
		{"600\r", "left"},
	} {
		term.Type(step[0])
		brokertest.Must(t, term.Await(t.Context(), step[1]))
	}
	term.Close()
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != int(exitInterrupted) {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	moved := v.Depth("work")
	v.WaitDepth("dlq", total-moved)
	u.run(0, "history", "-o", "json").says(`"outcome": "interrupted"`, `"in_doubt": 0`, `"moved": `+strconv.Itoa(moved))
}
