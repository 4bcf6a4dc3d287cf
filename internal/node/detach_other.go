//go:build !unix

package node

import "os/exec"

func detach(*exec.Cmd) {}
