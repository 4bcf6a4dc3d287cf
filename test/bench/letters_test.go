//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// sized is a benchmark's size, divided by BOLTHOLE_BENCH_DIVISOR for a quick trial.
func sized(full int) int {
	divisor, _ := strconv.Atoi(os.Getenv("BOLTHOLE_BENCH_DIVISOR"))
	return full / max(divisor, 1)
}

// deadLetters fills "dlq" with persistent JSON messages that failed in "work",
// both of one type, in a new vhost. All have the headers that the broker gave a real dead letter.
func deadLetters(t *testing.T, b bt.Broker, kind string, count, size int) *bt.Vhost {
	v := b.NewVhost(t)
	v.Queue("dlq", bt.Type(kind))
	v.Queue("work", bt.Type(kind), bt.DeadLettersTo("dlq"))
	v.Fail("", "work", amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: "application/json"})
	model := bt.AsPublished(v.Drain("dlq", 1)[0])
	for sent := 0; sent < count; {
		batch := slices.Repeat([]amqp.Publishing{model}, min(count-sent, 5000, 50<<20/size))
		for i := range batch {
			body := fmt.Sprintf(`{"n":%d,"tenant":"%s","pad":"`, sent+i, []string{"acme", "other"}[(sent+i)%2])
			batch[i].Body = []byte(body + strings.Repeat("x", size-len(body)-2) + `"}`)
		}
		v.Publish("", "dlq", batch...)
		sent += len(batch)
	}
	v.WaitDepth("dlq", count)
	return v
}

// cost is what a whole command took.
type cost struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes; 0 where there is no /proc
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f s, %.2f s of CPU, peak %s", c.wall.Seconds(), c.cpu.Seconds(), human.Bytes(c.peak))
}

// process is bolthole with its journal on.
func process(t *testing.T, binary string, v *bt.Vhost, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = []string{
		"HOME=" + t.TempDir(), "BOLTHOLE_URL=" + v.AMQP(), "BOLTHOLE_API=" + v.API, "BOLTHOLE_STATE_DIR=" + t.TempDir(),
	}
	return cmd
}

// command runs it, and requires success.
func command(t *testing.T, binary string, v *bt.Vhost, args ...string) (c cost) {
	var stderr strings.Builder
	cmd := process(t, binary, v, args...)
	cmd.Stderr = &stderr
	began, ended := time.Now(), make(chan error)
	bt.Must(t, cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			c.wall, c.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			if err != nil {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			t.Log(c)
			return c
		case <-time.After(20 * time.Millisecond):
			c.peak = max(c.peak, bt.PeakMemory(cmd.Process.Pid))
		}
	}
}

// contender is one way to do a job. Each turn has a subtest, so that its vhost is gone before the next.
type contender struct {
	name string
	turn func(*testing.T) time.Duration
}

// race gives the contenders three turns each, alternating, and prints their median rates against the first's.
func race(t *testing.T, count int, contenders ...contender) {
	times := make([][]time.Duration, len(contenders))
	for range 3 {
		for i, c := range contenders {
			t.Run(c.name, func(t *testing.T) { times[i] = append(times[i], c.turn(t)) })
		}
	}
	for i, c := range contenders {
		slices.Sort(times[i])
		if len(times[i]) == 3 && len(times[0]) == 3 {
			rate := func(turn int) float64 { return float64(count) / times[i][turn].Seconds() }
			fmt.Printf("FIGURE %s: %s: %.0f/s (%.0f to %.0f), %.2fx\n", t.Name(), c.name, rate(1), rate(2), rate(0),
				times[0][1].Seconds()/times[i][1].Seconds())
		}
	}
}
