package broker_test

import (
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
	"github.com/bolthole-dev/bolthole/internal/brokertest"
)

func TestQueuesMissesNoneWhenTheListShiftsBetweenPages(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	var want []string
	for i := range broker.MaxPageSize + 2 {
		want = append(want, fmt.Sprintf("q%03d", i))
		_, err := v.Ch.QueueDeclare(want[i], false, false, true, false, nil)
		brokertest.Must(t, err)
	}
	api, err := url.Parse(v.API)
	brokertest.Must(t, err)
	var shift sync.Once
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(api); r.In.URL.Query().Get("page") == "2" {
			shift.Do(func() { _, _ = v.Ch.QueueDelete(want[0], false, false, false) })
		}
	}})
	defer proxy.Close()
	opts := v.Options()
	opts.API = []string{proxy.URL}

	queues, err := broker.New(opts).Queues(t.Context())
	brokertest.Must(t, err)
	if !slices.EqualFunc(queues, want[1:], func(q broker.Queue, name string) bool { return q.Name == name }) {
		t.Errorf("got %d queues, want the %d that are left", len(queues), len(want)-1)
	}
}

func TestQueueFindsNamesThatMeanSomethingInAURL(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for _, name := range []string{"a/b", "a/bindings", "100%", "%2F", "a b+c", "q?x=1#y", "注文", ".", "..", strings.Repeat("n", 255)} {
		v.Queue(name)
		if q, err := v.Client().Queue(t.Context(), name); err != nil || q.Name != name {
			t.Errorf("%q: got %q, %v", name, q.Name, err)
		}
	}
	for _, name := range []string{"", "missing", "a", strings.Repeat("n", 256)} {
		if _, err := v.Client().Queue(t.Context(), name); !errors.Is(err, broker.ErrNotFound) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
