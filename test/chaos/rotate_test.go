//go:build linux

package chaos

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/effect"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// rotation makes a command rotate any queue of more than a few hundred letters.
var rotation = []string{"--rotate", "--scan-bytes", "128KiB", "-o", "json"}

func withClassicLetters(t *testing.T, count int) *looker {
	t.Parallel()
	l := newLooker(t)
	l.Queue(sourceQueue)
	l.Queue(targetQueue)
	l.Publish("", sourceQueue, deadLetters(count)...)
	return l
}

func TestAnInterruptedRotationSaysWhereTheOrderBegins(t *testing.T) {
	const count = 9000
	l := withClassicLetters(t, count)
	p, w, _ := l.holdAt(publish, 500, append([]string{"peek", sourceQueue, "--group-by", "origin"}, rotation...)...)
	p.signal(os.Interrupt)
	w.open()
	p.exits(exitInterrupted)
	if strings.Contains(p.String(), "the pass was whole") { // the signal took longer than the rotation
		l.Expect(sourceQueue, bt.Count(0, count)...)
		return
	}
	said := regexp.MustCompile(`now begins at about message ([\d,]+) \(id ` + idOf(0)).FindStringSubmatch(p.String())
	if said == nil {
		t.Fatal(p)
	}
	position, _ := strconv.Atoi(strings.ReplaceAll(said[1], ",", ""))
	moved := count - position + 1
	l.Expect(sourceQueue, slices.Concat(bt.Count(moved, count), bt.Count(0, moved))...)
	if runs := l.history(); len(runs) != 1 || runs[0].Action != "rotate" || runs[0].Moved != moved {
		t.Errorf("it moved %d, and its history has %+v", moved, runs)
	}
}

func TestAFilteredRedriveRotatesTheRestInOrder(t *testing.T) {
	const count = 2000
	l := withClassicLetters(t, count)
	p := l.run(append([]string{"redrive", sourceQueue, "--filter", "json.n % 3 == 0", "--yes"}, rotation...)...)
	var moved, stayed []string
	for n, id := range bt.Count(0, count) {
		if n%3 == 0 {
			moved = append(moved, id)
		} else {
			stayed = append(stayed, id)
		}
	}
	if rotated := p.exits(exitDone).tells(effect.Rotated); rotated.Count != len(stayed) {
		t.Error(p)
	}
	l.Expect(sourceQueue, stayed...)
	l.Expect(targetQueue, moved...)
}

func TestARotationThatIsCutShortLosesNothing(t *testing.T) {
	const count = 1500
	faults := map[string]func(*looker, *process, *wire){
		"killed":      (*looker).kill,
		"read cut":    func(_ *looker, _ *process, w *wire) { w.sever("read") },
		"publish cut": func(_ *looker, _ *process, w *wire) { w.sever("publish") },
	}
	commands := [][]string{
		{"peek", sourceQueue, "--group-by", "origin"}, {"redrive", sourceQueue, "--filter", "json.n % 3 == 0", "--yes"},
	}
	for name, strike := range faults {
		for i, command := range commands {
			at := []step{confirm, ack}[(i+len(name))%2]
			t.Run(fmt.Sprintf("%s,%s,%s", command[0], name, at.name), func(t *testing.T) {
				l := withClassicLetters(t, count)
				p, w, _ := l.holdAt(at, 700, slices.Concat(command, rotation)...)
				strike(l, p, w)
				w.open()
				p.wait()
				l.awaitGoodbye()
				doubts := 0
				for _, run := range l.history() {
					doubts += run.InDoubt
				}
				found := map[string]int{}
				bt.Eventually(t, "every message is in a queue", func() bool {
					for _, queue := range []string{sourceQueue, targetQueue} {
						for _, id := range bt.MessageIDs(l.Reject(queue, l.Depth(queue))) {
							found[id]++
						}
					}
					return len(found) == count
				})
				for _, copies := range found {
					doubts -= copies - 1
				}
				if doubts < 0 {
					t.Errorf("%d duplicates were not named as in doubt: %s", -doubts, p)
				}
			})
		}
	}
}
