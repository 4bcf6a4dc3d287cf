//go:build linux && chaos

package chaos

import (
	"bytes"
	"testing"
	"time"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestChaosTwinQueuesCannotBeToldApart(t *testing.T) { tryTwins(t, seed, 400) }

func TestChaosARenewalOfADeepQueueTakesLittleMemory(t *testing.T) {
	const count, mostMiB = 90_000, 96
	l := newLooker(t)
	l.Queue(sourceQueue, quorum, limit(3))
	letters := deadLetters(count)
	body := bytes.Repeat([]byte("x"), 1024)
	for i := range letters {
		letters[i].Body = body
	}
	l.Publish("", sourceQueue, letters...)
	for range 4 {
		p := l.command("peek", sourceQueue, "--limit", "1", "--timeout", bt.Patience.String()).start()
		peak := p.peakMiB()
		p.exits(exitDone)
		t.Logf("%d MiB: %s", peak, p)
		if peak == 0 || peak > mostMiB {
			t.Errorf("it took %d MiB", peak)
		}
	}
	l.Expect(sourceQueue, bt.Count(0, count)...)
}

// peakMiB watches the process to its end.
func (p *process) peakMiB() (peak int64) {
	for ; !p.ended.happened(); time.Sleep(5 * time.Millisecond) {
		peak = max(peak, bt.PeakMemory(p.cmd.Process.Pid)>>20)
	}
	return peak
}
