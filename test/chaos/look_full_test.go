//go:build linux && chaos

package chaos

import (
	"bytes"
	"syscall"
	"testing"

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
		p := l.run("peek", sourceQueue, "--limit", "1").exits(exitDone)
		peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
		t.Logf("%d MiB: %s", peak, p)
		if peak > mostMiB {
			t.Errorf("it took %d MiB", peak)
		}
	}
	l.Expect(sourceQueue, bt.Count(0, count)...)
}
