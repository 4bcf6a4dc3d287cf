//go:build linux

package chaos

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// tells requires an effect of a kind in the JSON output, and returns it.
func (p *process) tells(kind effect.Kind) effect.Effect {
	p.t.Helper()
	var output struct{ Effects effect.List }
	p.decode(&output)
	i := slices.IndexFunc(output.Effects, func(e effect.Effect) bool { return e.Kind == kind })
	if i < 0 {
		p.t.Fatalf("it has no effect %q: %s", kind, p)
	}
	return output.Effects[i]
}

// onLastReturn fills the source with letters that their next return deletes.
func onLastReturn(t *testing.T, count int) *looker {
	t.Parallel()
	l := newLooker(t)
	l.NeedsRenewal() // elsewhere a look that ends well costs no return
	l.Queue(sourceQueue, quorum, limit(0))
	l.Queue(targetQueue)
	l.Publish("", sourceQueue, deadLetters(count)...)
	return l
}

func TestADryRunThatCostMessagesSaysSo(t *testing.T) {
	l := onLastReturn(t, 20)
	forced := []string{"redrive", sourceQueue, "--dry-run", "--force", "--read-only", "--limit", "10"}
	p := l.run(forced...).exits(exitPartial)
	p.says("has removed them", "To restore")
	if strings.Contains(p.String(), "nothing was changed") {
		t.Error(p)
	}
	deleted := l.run(append(forced, "-o", "json")...).exits(exitPartial).tells(effect.Deleted)
	if runs := l.history(); deleted.Count != 10 || len(runs) != 2 || runs[0].Action != "rescue" {
		t.Errorf("it tells of %+v, and its history has %+v", deleted, runs)
	}
	l.run("import", deleted.File, "--to-queue", targetQueue, "--yes").exits(exitDone)
	l.Expect(targetQueue, bt.Count(10, 20)...)
}

func TestAnInterruptedPlanTellsWhatItsReadCost(t *testing.T) {
	for name, args := range map[string][]string{"text": {"--dry-run"}, "json": {"--dry-run", "-o", "json"}} {
		t.Run(name, func(t *testing.T) {
			l := onLastReturn(t, 3000)
			p, w, _ := l.holdAt(delivery,
				120, append([]string{"redrive", sourceQueue, "--force", "--read-only"}, args...)...)
			p.signal(os.Interrupt)
			w.open()
			rescued := p.exits(exitInterrupted).says("has removed them", "To restore")
			files := l.stateFiles("rescued")
			saved, err := os.ReadFile(files[0])
			bt.Must(t, err)
			rescued.says(files[0])
			l.WaitDepth(sourceQueue, 3000-strings.Count(string(saved), "\n"))
		})
	}
}

func TestARenewalThatAnAlarmCutsShortIsNotDone(t *testing.T) {
	for timeout := 5 * time.Second; ; timeout *= 2 {
		l := newLooker(t)
		l.NeedsRenewal()
		l.Queue(sourceQueue, quorum, limit(1))
		l.Publish("", sourceQueue, deadLetters(3000)...)
		p, w, _ := l.holdAt(publish, 300, "peek", sourceQueue, "-o", "json", "--timeout", timeout.String())
		held := time.Now()
		lift := memory.raise(t, l.node)
		late := time.Since(held) > timeout*3/4 // on a busy machine, the hold itself can make it time out
		w.open()
		func() { defer lift(); p.wait() }()
		if late {
			continue
		}
		doubt := p.exits(exitPartial).tells(effect.InDoubt)
		l.awaitGoodbye()
		if extra := l.Depth(sourceQueue) - 3000; extra > doubt.Count {
			t.Errorf("there are %d more than before: %s", extra, p)
		}
		return
	}
}

func TestAPlanWhoseRenewalIsCutNamesWhatIsInDoubt(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.NeedsRenewal()
	l.Queue(sourceQueue, quorum, limit(1))
	l.Queue(targetQueue)
	l.Publish("", sourceQueue, deadLetters(400)...)
	p, w, _ := l.holdAt(confirm, 0, "redrive", sourceQueue, "--dry-run", "-o", "json")
	w.cut()
	doubt := p.exits(exitPartial).tells(effect.InDoubt)
	var r report
	if p.decode(&r); r.InDoubt != doubt.Count || !slices.Contains(r.InDoubtIDs, idOf(0)) {
		t.Errorf("it counts %d in doubt, and names %d: %s", r.InDoubt, len(r.InDoubtIDs), p)
	}
}

func TestARenewalWithoutAJournalSaysSo(t *testing.T) {
	t.Parallel()
	l := newLooker(t)
	l.NeedsRenewal()
	l.Queue(sourceQueue, quorum, limit(1))
	l.Publish("", sourceQueue, deadLetters(30)...)
	bt.Must(t, os.MkdirAll(l.home+"/state", 0o700))
	bt.Must(t, os.WriteFile(l.home+"/state/runs", nil, 0o600)) // where its folder should be
	p := l.run("peek", sourceQueue, "-o", "json").exits(exitDone)
	p.tells(effect.JournalFailed)
	if p.tells(effect.Renewed).Count != 30 {
		t.Error(p)
	}
	l.Expect(sourceQueue, bt.Count(0, 30)...)
}

func TestARunBesideAPeekFromElsewhereMovesEverything(t *testing.T) {
	t.Parallel()
	for _, kind := range bt.QueueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			const count = 4000
			l := newLooker(t)
			l.Queue(sourceQueue, bt.Type(kind))
			l.Queue(targetQueue)
			l.Publish("", sourceQueue, deadLetters(count)...)
			peek, w, _ := l.holdAt(delivery, 1000, "peek", sourceQueue, "--group-by", "error")
			run := l.elsewhere(t).command("redrive", sourceQueue, "--yes", "--timeout", bt.Patience.String()).start()
			bt.Eventually(t, "the run waits", func() bool {
				return strings.Contains(run.stderr.String(), "held by others") || run.ended.happened()
			})
			w.open()
			peek.wait()
			run.exits(exitDone).says("Moved 4,000 messages")
			l.expectAnyOrder(targetQueue, count)
		})
	}
}
