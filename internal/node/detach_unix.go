//go:build unix

package node

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from the broker, which must outlive its clients.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
