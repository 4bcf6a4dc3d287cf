package mgmt_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestAReadOutlastsOneCrashOfTheAPI(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.Queue("dlq")
	target, err := url.Parse(v.API)
	bt.Must(t, err)
	var crashes atomic.Int32
	pass := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if crashes.Add(-1) >= 0 {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			pass.ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	opts := v.Options()
	opts.API = []string{proxy.URL}
	api := mgmt.Of(broker.New(opts))

	crashes.Store(1)
	if page, err := api.QueuePage(t.Context(), 1, 10); err != nil || page.Total != 1 {
		t.Errorf("after one crash it lists %+v, %v", page, err)
	}
	crashes.Store(2)
	if _, err := api.QueuePage(t.Context(), 1, 10); err == nil || !strings.Contains(err.Error(), "answered 500") {
		t.Errorf("after two it says %v", err)
	}
}
