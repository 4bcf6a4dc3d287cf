//go:build bench

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/node"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

// ui is the real binary on a pseudo-terminal.
type ui struct {
	*terminal.Terminal
	t   *testing.T
	cmd *exec.Cmd
}

func startUI(t *testing.T, width, height int, binary string, args ...string) *ui {
	term, err := terminal.Open(width, height)
	bt.Must(t, err)
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.Concat(os.Environ(), terminal.Env, []string{
		"XDG_CONFIG_HOME=" + t.TempDir(), "BOLTHOLE_STATE_DIR=" + t.TempDir(), "LC_ALL=", "NO_COLOR=",
	})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = term.TTY, term.TTY, term.TTY
	bt.Must(t, cmd.Start())
	u := &ui{term, t, cmd}
	t.Cleanup(u.quit)
	return u
}

func (u *ui) quit() {
	_ = u.cmd.Process.Signal(os.Interrupt)
	_ = u.cmd.Wait()
	u.Close()
}

func (u *ui) press(keys string, phrases ...string) {
	u.Type(keys)
	bt.Must(u.t, u.Await(u.t.Context(), phrases...))
}

func (u *ui) peakMemory() string {
	if peak := bt.PeakMemory(u.cmd.Process.Pid); peak > 0 {
		return human.Bytes(peak)
	}
	return "unknown"
}

// keyToFrame presses each key in turn, again and again, and times how long the screen takes to change.
func (u *ui) keyToFrame(what string, keys ...string) {
	const presses = 100
	var times []time.Duration
	for n := range presses {
		before, began := u.Screen(), time.Now()
		u.Type(keys[n%len(keys)])
		bt.Must(u.t, u.Until(u.t.Context(), func(screen string) bool { return screen != before }))
		times = append(times, u.Written().Sub(began))
		time.Sleep(time.Duration(40+n%9) * time.Millisecond) // a key's repeat rate, out of step with the frames
	}
	slices.Sort(times)
	ms := func(percentile int) float64 { return times[presses*percentile/100-1].Seconds() * 1000 }
	fmt.Printf("  %-26s median %4.1f ms, 95th percentile %4.1f ms, slowest %4.1f ms\n", what, ms(50), ms(95), ms(100))
}

// growTo declares bound queues until there are this many, and waits for their statistics.
func growTo(t *testing.T, v *bt.Vhost, from, count int) {
	v.Exchange("events", "topic", nil)
	for n := from; n < count; n++ {
		name := fmt.Sprintf("service-%05d.events", n)
		v.Queue(name)
		v.Bind("events", name, name)
		if n%10 == 0 {
			v.Publish("events", name, make([]amqp.Publishing, 1+n%7)...)
		}
	}
	bt.Eventually(t, "every queue has statistics", func() bool {
		queues, err := mgmt.Of(v.Client()).Queues(t.Context())
		bt.Must(t, err)
		for _, q := range queues {
			if !q.Consumers.Known {
				return false
			}
		}
		return true
	})
}

// meter counts what passes through a proxy before the management API.
type meter struct {
	url                        string
	json, wire, polls, surveys atomic.Int64
}

type traffic struct{ json, wire, polls int64 }

func (m *meter) read() traffic { return traffic{m.json.Load(), m.wire.Load(), m.polls.Load()} }

// weigh counts an answer as it was sent, which may be compressed, and as JSON.
func (m *meter) weigh(r *http.Response) error {
	body, err := io.ReadAll(r.Body)
	_ = r.Body.Close()
	r.Body = io.NopCloser(bytes.NewReader(body))
	size := int64(len(body))
	m.wire.Add(size)
	if plain, notGzip := gzip.NewReader(bytes.NewReader(body)); notGzip == nil {
		size, err = io.Copy(io.Discard, plain)
	}
	m.json.Add(size)
	return err
}

func newMeter(t *testing.T, api string) *meter {
	m := &meter{}
	target, err := url.Parse(api)
	bt.Must(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
		ModifyResponse: func(r *http.Response) error {
			if strings.HasPrefix(r.Request.URL.Path, "/api/bindings") {
				m.surveys.Add(1)
			} else if strings.HasPrefix(r.Request.URL.Query().Get("columns"), "name,messages_ready") {
				m.polls.Add(1)
			}
			return m.weigh(r)
		},
	})
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// afterSurvey returns the traffic up to the first poll after the nth survey.
func (m *meter) afterSurvey(n int64) traffic {
	for m.surveys.Load() < n {
		time.Sleep(5 * time.Millisecond)
	}
	for last := m.read(); ; time.Sleep(5 * time.Millisecond) {
		now := m.read()
		if now.polls > last.polls {
			return last
		}
		last = now
	}
}

func fetchAll(t *testing.T, api string, paths ...string) time.Duration {
	began := time.Now()
	for _, path := range paths {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, api+path, nil)
		bt.Must(t, err)
		req.SetBasicAuth("guest", "guest")
		resp, err := http.DefaultClient.Do(req)
		bt.Must(t, err)
		_, err = io.Copy(io.Discard, resp.Body)
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", path, resp.Status, err)
		}
		_ = resp.Body.Close()
	}
	return time.Since(began)
}

func TestUIWithManyQueues(t *testing.T) {
	binary, v := buildStatic(t), bt.On(bt.StartNode(t, node.Options{})).NewVhost(t)
	some, many := sized(5000), sized(10_000)
	growTo(t, v, 0, some)

	const runs = 7
	var first, full []time.Duration
	for range runs {
		full = append(full, fetchAll(t, v.API, "/api/queues", "/api/bindings"))
		began := time.Now()
		u := startUI(t, 80, 24, binary, "--url", v.AMQP(), "--api", v.API)
		u.press("", "service-000")
		first = append(first, u.Written().Sub(began))
		u.press("", "node up") // so that the broker is idle again
		u.quit()
	}
	slices.Sort(first)
	slices.Sort(full)
	fmt.Printf("%s queues, median of %d: first rows %d ms after the process starts; full queues and bindings %d ms; "+
		"ratio %.2f (goal: under 0.25)\n",
		human.Count(some), runs, first[runs/2].Milliseconds(), full[runs/2].Milliseconds(),
		first[runs/2].Seconds()/full[runs/2].Seconds())

	m := newMeter(t, v.API)
	fetchAll(t, m.url, "/api/queues")
	list := m.read()
	u := startUI(t, 80, 24, binary, "--url", v.AMQP(), "--api", m.url)
	u.press("", "node up")
	from, to := m.afterSurvey(1), m.afterSurvey(2)
	u.quit()
	polls := to.polls - from.polls
	fmt.Printf("Bytes a poll, over one cycle of %d polls and a survey, against the full list (goal: under 0.20)\n",
		polls)
	compare := func(what string, ours, full int64) {
		fmt.Printf("  %-22s %s against %s; ratio %.2f\n", what, human.Bytes(ours), human.Bytes(full),
			float64(ours)/float64(full))
	}
	compare("JSON", (to.json-from.json)/polls, list.json)
	compare("as sent, both gzipped", (to.wire-from.wire)/polls, list.wire)

	growTo(t, v, some, many)
	u = startUI(t, 160, 50, binary, "--url", v.AMQP(), "--api", m.url)
	u.press("", "node up")
	fmt.Printf("Key to frame with %s queues at 160×50 (goal: under 16 ms)\n", human.Count(many))
	u.press("2", "1 of "+human.Count(many))
	u.keyToFrame("down a row", "j")
	u.keyToFrame("down and up a page", "\x06", "\x02")
	u.keyToFrame("sort", "s")
	u.press("/", "/")
	u.keyToFrame("type a search", "4", "2", "\x7f", "\x7f")
	u.press(terminal.Esc+"4", "Graph")
	u.keyToFrame("move in the graph", "j")
	u.keyToFrame("switch tabs", "1", "2", "4")
	for range 3 {
		surveys := m.surveys.Load()
		u.Type(terminal.Reload)
		m.afterSurvey(surveys + 1)
	}
	fmt.Printf("  peak memory, after three more surveys: %s (goal: under 100 MiB)\n", u.peakMemory())
}

func TestUIIdleOnTheDemo(t *testing.T) {
	idle := time.Duration(sized(30)) * time.Second
	u := startUI(t, 80, 24, buildStatic(t), "demo")
	u.press("", "dead letters")
	fmt.Printf("Output while idle on the demo for %s at 80×24 (goal: under 2 KiB/s)\n", idle)
	for _, tab := range []struct{ key, sign string }{{"1", "PROBLEMS"}, {"2", "QUEUE"}, {"4", "cycle"}} {
		u.press(tab.key, tab.sign)
		time.Sleep(time.Second)
		before := len(u.Output())
		time.Sleep(idle)
		fmt.Printf("  tab %s: %.0f B/s\n", tab.key, float64(len(u.Output())-before)/idle.Seconds())
	}
}
