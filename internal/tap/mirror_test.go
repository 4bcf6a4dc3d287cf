package tap

import (
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func TestATapIsBoundOnlyWhereAQueueIs(t *testing.T) {
	spare := mgmt.Setting[string]{Value: "spare", Source: mgmt.FromArgument}
	vhost := topology.New("4.2.5", []mgmt.Queue{{Name: "q"}, {Name: "brief", AutoDelete: true}},
		[]mgmt.Exchange{
			{Name: "topic", Type: "topic"}, {Name: "hash", Type: "x-consistent-hash"}, {Name: "before", Type: "topic"},
			{Name: "guarded", Type: "direct", Alternate: spare}, {Name: "spare", Type: "fanout"},
			{Name: "fleeting", Type: "topic", AutoDelete: true},
		},
		[]mgmt.Binding{
			{Source: "topic", Key: "a.*", Destination: "q"}, {Source: "topic", Key: "b.c", Destination: "brief"},
			{Source: "hash", Key: "1", Destination: "q"},
			{Source: "before", Key: "#", Destination: "hash", ToExchange: true},
			{Source: "guarded", Key: "x", Destination: "brief"}, {Source: "guarded", Key: "y", Destination: "q"},
		})
	for _, c := range []struct {
		req  Request
		want string
	}{
		{Request{Exchange: "topic"}, "topic:a.* topic:b.c"},
		{Request{Exchange: "topic", Key: "a.b"}, "topic:a.b"},
		{Request{Exchange: "topic", Key: "*.d"}, "topic:a.*"},
		{Request{Exchange: "topic", Key: "z"}, "no binding leads"},
		{Request{Exchange: "topic", Key: "z", Unrouted: true}, "topic:z"},
		{Request{Exchange: "hash"}, "could take a share"},
		{Request{Exchange: "hash", Unrouted: true}, "could take a share"},
		{Request{Exchange: "before", Key: "a.#"}, "before:a.#"},
		{Request{Exchange: "guarded"}, "guarded:y"},
		{Request{Exchange: "fleeting", Unrouted: true}, "would be deleted"},
	} {
		w, err := wire(vhost, c.req)
		var bound []string
		for _, m := range w.mirrors {
			bound = append(bound, m.exchange+":"+m.key)
		}
		slices.Sort(bound)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && strings.Join(bound, " ") != c.want {
			t.Errorf("%s %q: %q, %v; want %q", c.req.Exchange, c.req.Key, bound, err, c.want)
		}
	}
}
