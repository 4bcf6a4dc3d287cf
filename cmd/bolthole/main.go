// Command bolthole is the on-call tool for RabbitMQ.
package main

import (
	"os"

	"github.com/bolthole-dev/bolthole/cmd"
)

func main() { os.Exit(cmd.Main()) }
