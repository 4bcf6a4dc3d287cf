//go:build linux

package chaos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// slowly makes a run of thousands outlast any test that means to stop it.
var slowly = []string{"--rate", "50", "-o", "text"}

func TestASignalSettlesTheRunAndPrintsItsSummary(t *testing.T) {
	t.Parallel()
	for signal, j := range map[syscall.Signal]string{
		syscall.SIGINT: "redrive,classic", syscall.SIGTERM: "filtered-redrive,quorum",
		syscall.SIGHUP: "renewing-redrive,quorum",
	} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			t.Parallel()
			tr := staged(t, unix.SignalName(signal), j, 2500, confirm, 10)
			tr.start(brokertest.Patience, slowly...)
			tr.mustArrive()
			tr.run.signal(signal)
			tr.wire.open()
			tr.run.exits(exitInterrupted)
			r := tr.verify()
			tr.run.says(fmt.Sprintf("moved %s,", human.Count(r.Moved)), "in doubt 0", r.Run)
			if r.Moved == 0 || r.Outcome != "interrupted" {
				t.Errorf("its history says %+v", r)
			}
		})
	}
}

func TestARunWhoseTerminalIsGoneStillSettles(t *testing.T) {
	t.Parallel()
	tr := staged(t, "SIGHUP", "redrive,quorum", 2500, confirm, 10)
	screen, terminal, err := os.Pipe()
	brokertest.Must(t, err)
	defer terminal.Close()
	tr.run = tr.command(append(tr.job.args, slowly...)...)
	tr.run.cmd.Stdout, tr.run.cmd.Stderr = terminal, terminal
	tr.run.start()
	tr.mustArrive()
	brokertest.Must(t, screen.Close())
	tr.run.signal(syscall.SIGHUP)
	tr.wire.open()
	tr.run.exits(exitInterrupted)
	if r := tr.verify(); r.Moved == 0 || r.InDoubt != 0 || r.Outcome != "interrupted" {
		t.Errorf("its history says %+v", r)
	}
}

func TestAKilledRunIsInTheHistoryAndResumeFinishesIt(t *testing.T) {
	t.Parallel()
	tr := staged(t, sigkill.name, "redrive,classic", 2000, ack, 1000)
	tr.start(brokertest.Patience)
	tr.mustArrive()
	sigkill.strike(tr)
	tr.wire.cut() // its ack never arrives
	tr.wire.open()
	tr.awaitGoodbye()
	first := tr.report()
	if first.Outcome != "unfinished" || first.InDoubt == 0 || len(first.InDoubtIDs) != first.InDoubt {
		t.Fatalf("its history says %+v", first)
	}
	tr.command("history").start().exits(exitDone).says(first.Run, "unfinished")
	tr.command("history", first.Run).start().exits(exitDone).says("unfinished", first.InDoubtIDs[0])

	tr.v.WaitDepth(sourceQueue, tr.count-first.Moved)
	tr.command("resume", first.Run, "--yes").start().exits(exitDone).says("in doubt")
	tr.takeCensus()
	repeated := 0
	for n := range tr.count {
		copies := tr.census[n]
		if len(copies) == 0 || len(copies) > 1 && !slices.Contains(first.InDoubtIDs, idOf(n)) {
			t.Fatalf("message %d was not in doubt, and is in %v", n, copies)
		}
		repeated += len(copies) - 1
	}
	if left := tr.census.in(source); left > 0 || repeated == 0 {
		t.Errorf("%d are left and %d arrived twice; want none left, and those that were never acked twice",
			left, repeated)
	}
}

func TestAnAlarmShowsAsBlockedAndCtrlCEndsTheWait(t *testing.T) {
	tr := staged(t, memoryAlarm.name, "redrive,classic", 4500, publish, 300)
	tr.start(2*brokertest.Patience, "-o", "text") // so only the signal can end it in time
	tr.mustArrive()
	lift := sync.OnceFunc(memory.raise(t, ownNode(t)))
	defer lift()
	tr.wire.open()
	brokertest.Eventually(t, "it says that it is blocked", func() bool {
		return strings.Contains(tr.run.stderr.String(), "blocked")
	})
	tr.run.signal(os.Interrupt)
	tr.run.exits(exitInterrupted).says("memory", "in doubt")
	lift()
	if r := tr.verify(); tr.census.in(source) != tr.count-r.Moved || r.InDoubt == 0 {
		t.Errorf("what was not confirmed must stay and be in doubt: %d stayed; %s", tr.census.in(source), tr)
	}
}
