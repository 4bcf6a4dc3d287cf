// Command bolthole is the on-call tool for RabbitMQ.
package main

import (
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/bolthole-dev/bolthole/cmd"
)

func main() {
	// Go collects its garbage before it reaches the cgroup's limit, unless GOMEMLIMIT says otherwise. The limit does
	// not count the program's own code, hence the margin. Where there is no cgroup to read, there is nothing to do.
	_, _ = memlimit.Set(memlimit.WithRatio(0.8))
	os.Exit(cmd.Main())
}
