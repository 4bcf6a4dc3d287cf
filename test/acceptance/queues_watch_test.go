//go:build unix

package acceptance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const shortestInterval = 100 * time.Millisecond

func TestQueuesWatchFollowsChangesOnePollAtATime(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work")
	u := newUser(t, v)
	var away atomic.Bool
	var polling, refused atomic.Int64
	u.throughProxy(v, func(r *http.Response) error {
		if away.Load() {
			refused.Add(1)
			return io.EOF
		}
		if strings.Contains(r.Request.URL.Path, "/bindings") {
			if polling.Add(1) > 1 && refused.Load() == 0 {
				t.Error("two polls overlap")
			}
			time.Sleep(2 * shortestInterval) // a broker slower than the interval
			polling.Add(-1)
		}
		return nil
	})
	watch := u.command("queues", "--watch", "--interval", shortestInterval.String(), "-o", "json")
	var stderr strings.Builder
	watch.Stderr = &stderr
	stdout, err := watch.StdoutPipe()
	brokertest.Must(t, err)
	brokertest.Must(t, watch.Start())
	lines := bufio.NewScanner(stdout)
	waitReady := func(want string) {
		brokertest.Eventually(t, "the watch shows "+want, func() bool {
			var list struct{ Queues []listedQueue }
			lines.Scan()
			brokertest.Must(t, json.Unmarshal(lines.Bytes(), &list))
			return list.Queues[0].pick("ready") == want
		})
	}
	waitReady("0")
	v.Publish("", "work", amqp.Publishing{})
	waitReady("1")

	away.Store(true)
	brokertest.Eventually(t, "a few polls fail", func() bool { return refused.Load() > 20 })
	v.Publish("", "work", amqp.Publishing{})
	away.Store(false)
	waitReady("2")

	brokertest.Must(t, watch.Process.Signal(os.Interrupt))
	if err := watch.Wait(); watch.ProcessState.ExitCode() != int(exitInterrupted) ||
		!strings.Contains(stderr.String(), "502") {
		t.Errorf("%v\n%s", err, &stderr)
	}
}

func TestQueuesWatchRedrawsWithinATerminal(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for i := range 12 {
		v.Queue(fmt.Sprintf("q%02d", i))
	}
	u := newUser(t, v)
	u.env = append(u.env, "TERM=xterm")
	var away atomic.Bool
	u.throughProxy(v, func(r *http.Response) error {
		if away.Load() {
			return io.EOF
		}
		return nil
	})
	const width, height = 50, 10
	watch := u.command("queues", "--watch", "--interval", shortestInterval.String())
	terminal, err := pty.StartWithSize(watch, &pty.Winsize{Cols: width, Rows: height})
	brokertest.Must(t, err)
	defer terminal.Close()
	screen, chunk := vt.NewEmulator(width, height), make([]byte, 1<<16)
	waitFor := func(phrases ...string) {
		t.Helper()
		for _, phrase := range phrases {
			brokertest.Eventually(t, "the screen has "+phrase, func() bool {
				n, err := terminal.Read(chunk)
				brokertest.Must(t, err)
				_, _ = screen.Write(chunk[:n])
				return strings.Contains(columnGap.ReplaceAllString(screen.String(), " "), phrase)
			})
		}
	}
	waitFor("12 queues\nQUEUE TYPE", "and 6 more")
	v.Publish("", "q00", brokertest.Numbered(7)...)
	waitFor("q00 classic 7 ")
	away.Store(true)
	waitFor(" old ", "! no management API", "q00 classic 7 ")

	_, err = terminal.WriteString("\x03")
	brokertest.Must(t, err)
	if err := watch.Wait(); watch.ProcessState.ExitCode() != int(exitInterrupted) {
		t.Error(err)
	}
}
