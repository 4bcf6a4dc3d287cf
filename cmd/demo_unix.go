//go:build unix

package cmd

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// notifyEndOfOutage lets another process end the outage, and says how.
func notifyEndOfOutage(c chan<- os.Signal) (hint string) {
	// Else waiting for Enter would suspend a demo that was started with "&".
	signal.Ignore(syscall.SIGTTIN)
	signal.Notify(c, syscall.SIGUSR1)
	return fmt.Sprintf(" or run: kill -USR1 %d", os.Getpid())
}
