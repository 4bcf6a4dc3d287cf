package node

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// supervisor runs "$@" and ends it when its own input closes, which also
// happens when bolthole is killed outright: no broker is left behind. A line
// of input asks for a clean stop instead.
const supervisor = `exec 3<&0; "$@" 3<&- & child=$!
{ if read -r _ <&3; then kill -TERM $child; read -r _ <&3; fi; kill -KILL $child; } 2>/dev/null &
wait $child`

type process struct {
	input io.WriteCloser
	done  chan struct{}
}

func (n *Node) spawn(logName string, command ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(n.Dir, logName), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command("sh", append([]string{"-c", supervisor, "sh"}, command...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RABBITMQ_") })
	// With RUNNING_UNDER_SYSTEMD the start script becomes the Erlang VM
	// rather than its parent, so a signal reaches the VM itself.
	cmd.Env = slices.Concat(inherited, n.Env(), []string{"RUNNING_UNDER_SYSTEMD=true"})
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.Dir, log, log
	detach(cmd)
	p := &process{done: make(chan struct{})}
	if p.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", command[0], err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

func (p *process) kill() {
	if p != nil {
		_ = p.input.Close()
		<-p.done
	}
}

func (p *process) terminate() {
	_, _ = io.WriteString(p.input, "stop\n")
	<-p.done
}
