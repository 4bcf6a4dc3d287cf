package mgmt_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// withRequestsChanged is a client whose requests pass change on their way to the broker.
func withRequestsChanged(t *testing.T, v *brokertest.Vhost, change func(*url.URL)) *broker.Client {
	api, err := url.Parse(v.API)
	brokertest.Must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(api)
		change(r.Out.URL)
	}})
	t.Cleanup(proxy.Close)
	opts := v.Options()
	opts.API = []string{proxy.URL}
	return broker.New(opts)
}

func TestQueuesKeepsThoseThatTheListOfTotalsLeavesOut(t *testing.T) {
	t.Parallel()
	v, empty := brokertest.New(t), brokertest.New(t)
	v.Queue("slow")
	client := withRequestsChanged(t, v, func(request *url.URL) {
		if request.Query().Get("enable_queue_totals") == "true" { // as if no queue had answered in time
			request.Path = strings.Replace(request.Path, v.Name, empty.Name, 1)
		}
	})
	if queues, err := mgmt.Of(client).QueuesNow(t.Context()); len(queues) != 1 || queues[0].Name != "slow" {
		t.Errorf("got %+v, %v", queues, err)
	}
	if counts, err := mgmt.Of(client).QueueCounts(t.Context()); len(counts) != 1 ||
		counts[0] != (mgmt.QueueCount{Name: "slow", Vhost: v.Name}) {
		t.Errorf("got %+v, %v", counts, err)
	}
}

func TestQueuesMissesNoneWhenTheListShiftsBetweenPages(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	var want []string
	for i := range mgmt.MaxPageSize + 2 {
		want = append(want, fmt.Sprintf("q%03d", i))
		_, err := v.Ch.QueueDeclare(want[i], false, false, true, false, nil)
		brokertest.Must(t, err)
	}
	var shift sync.Once
	queues, err := mgmt.Of(withRequestsChanged(t, v, func(request *url.URL) {
		if request.Query().Get("page") == "2" {
			shift.Do(func() { _, _ = v.Ch.QueueDelete(want[0], false, false, false) })
		}
	})).Queues(t.Context())
	brokertest.Must(t, err)
	queues = slices.DeleteFunc(queues, func(q mgmt.Queue) bool { return q.Name == want[0] }) // it was there at first
	if !slices.EqualFunc(queues, want[1:], func(q mgmt.Queue, name string) bool { return q.Name == name }) {
		t.Errorf("got %d queues, want the %d that are left", len(queues), len(want)-1)
	}
}

func TestWhatHasNoFiguresYetHasAnEmptyHistory(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("new")
	v.Exchange("new", "topic", nil)
	for _, history := range []func(context.Context, string) (mgmt.History, error){
		mgmt.Of(v.Client()).QueueHistory, mgmt.Of(v.Client()).ExchangeHistory,
	} {
		if past, err := history(t.Context(), "new"); err != nil || past.Published != nil || past.In != nil {
			t.Errorf("got %+v, %v", past, err)
		}
	}
}

func TestQueueFindsNamesThatMeanSomethingInAURL(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for _, name := range []string{
		"a/b", "a/bindings", "100%", "%2F", "a b+c", "q?x=1#y", "注文", ".", "..", strings.Repeat("n", 255),
	} {
		v.Queue(name)
		if q, err := mgmt.Of(v.Client()).Queue(t.Context(), name); err != nil || q.Name != name {
			t.Errorf("%q: got %q, %v", name, q.Name, err)
		}
	}
	for _, name := range []string{"", "missing", "a", strings.Repeat("n", 256)} {
		if _, err := mgmt.Of(v.Client()).Queue(t.Context(), name); !errors.Is(err, broker.ErrNotFound) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
