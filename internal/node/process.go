package node

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// supervisor runs "$@" and ends it when its own input closes, which also
// happens when bolthole is killed outright: no broker is left behind. A line
// of input asks for a clean stop instead. It keeps the folder's lease meanwhile.
const supervisor = `exec 4>&3 3<&0; "$@" 3<&- 4>&- & child=$!
{ if read -r _ <&3; then kill -TERM $child; read -r _ <&3; fi; kill -KILL $child; } 2>/dev/null &
wait $child`

type process struct {
	input io.WriteCloser
	done  chan struct{}
}

func (n *Node) spawn(logName string, command ...string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(n.Dir, logName), os.O_CREATE|os.O_WRONLY|os.O_APPEND|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command("sh", append([]string{"-c", supervisor, "sh"}, command...)...)
	// With RUNNING_UNDER_SYSTEMD the start script becomes the Erlang VM
	// rather than its parent, so a signal reaches the VM itself.
	cmd.Env = append(n.environ(), "RUNNING_UNDER_SYSTEMD=true")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = n.Dir, log, log, []*os.File{n.lease}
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

// removeWhenUnused removes a folder once every process that has the lease has
// closed it or died, so that a killed program leaves no folder either.
func removeWhenUnused(dir string) (lease *os.File, err error) {
	expiry, lease, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer expiry.Close()
	cmd := exec.Command("sh", "-c", `read -r _; rm -rf -- "$1"`, "sh", dir)
	cmd.Stdin = expiry
	detach(cmd)
	if err := cmd.Start(); err != nil {
		_ = lease.Close()
		return nil, fmt.Errorf("a private RabbitMQ needs a POSIX shell: %w", err)
	}
	go func() { _ = cmd.Wait() }()
	return lease, nil
}
