//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The goal: doctor takes at most twice the time of the API requests that it needs, and grows linearly.
func TestDoctorOnManyQueues(t *testing.T) {
	sizes, runs := []int{1250, 2500, 5000}, 7
	if testing.Short() {
		sizes, runs = []int{100, 200, 400}, 3
	}
	binary, v := buildStatic(t), brokertest.On(brokertest.StartNode(t, node.Options{})).NewVhost(t)
	runDoctor := func(api string) {
		cmd := exec.Command(binary, "doctor", "-o", "json", "--timeout", "2m")
		cmd.Env = []string{"HOME=" + t.TempDir(), "BOLTHOLE_URL=" + v.AMQP(), "BOLTHOLE_API=" + api}
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), `"dead-letters-waiting"`) {
			t.Fatalf("doctor did not find the dead letters: %.500s", out)
		}
	}

	fmt.Printf("doctor, median of %d; the same requests are replayed four at a time, and their answers discarded\n",
		runs)
	fmt.Printf("%7s %9s %9s %9s %6s %14s %12s\n", "queues", "requests", "API", "doctor", "ratio", "doctor/queue",
		"checks alone")
	declared := 0
	for _, size := range sizes {
		for ; declared < size; declared += 2 {
			declareService(v, declared/2)
		}
		var facts *doctor.Facts
		brokertest.Eventually(t, "the broker has statistics for every queue", func() bool {
			var err error
			facts, err = doctor.Gather(t.Context(), v.Client())
			return err == nil && !slices.ContainsFunc(facts.Topologies[v.Name].Queues(), func(q mgmt.Queue) bool {
				return !q.Consumers.Known
			})
		})
		requests := recordRequests(t, v.API, runDoctor)
		var api, whole, checks []time.Duration
		for range runs {
			api = append(api, timeOf(func() { replayRequests(t, v.API, requests) }))
			whole = append(whole, timeOf(func() { runDoctor(v.API) }))
			checks = append(checks, timeOf(func() { doctor.Diagnose(facts) }))
		}
		middle := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[runs/2] }
		fmt.Printf("%7d %9d %9s %9s %6.2f %14s %12s\n", size, len(requests), middle(api).Round(time.Millisecond),
			middle(whole).Round(time.Millisecond),
			float64(middle(whole))/float64(middle(api)), (middle(whole) / time.Duration(size)).Round(time.Microsecond),
			middle(checks).Round(100*time.Microsecond))
	}
}

// declareService adds a bound work queue and its dead-letter queue. One service in ten has dead letters,
// and one a backlog.
func declareService(v *brokertest.Vhost, n int) {
	work := fmt.Sprint("service.", n)
	v.Queue(work + ".dlq")
	v.Queue(work, brokertest.DeadLettersTo(work+".dlq"))
	v.Bind("amq.topic", work+".*", work)
	if troubled, ok := map[int]string{0: work + ".dlq", 1: work}[n%10]; ok {
		v.Publish("", troubled, brokertest.Numbered(3)...)
	}
}

func timeOf(run func()) time.Duration {
	start := time.Now()
	run()
	return time.Since(start)
}

func recordRequests(t *testing.T, api string, run func(api string)) (requests []string) {
	target, err := url.Parse(api)
	brokertest.Must(t, err)
	var mu sync.Mutex
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.In.RequestURI)
	}})
	defer proxy.Close()
	run(proxy.URL)
	return requests
}

func replayRequests(t *testing.T, api string, requests []string) {
	var group errgroup.Group
	group.SetLimit(4)
	for _, uri := range requests {
		group.Go(func() error {
			resp, err := http.Get(strings.Replace(api, "://", "://guest:guest@", 1) + uri)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			_, err = io.Copy(io.Discard, resp.Body)
			return err
		})
	}
	brokertest.Must(t, group.Wait())
}
