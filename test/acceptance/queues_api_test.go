package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// throughProxy sends the user's API requests to the real broker, and lets change at each reply.
func (u *user) throughProxy(v *brokertest.Vhost, change func(*http.Response) error) {
	api, err := url.Parse(v.API)
	brokertest.Must(u.t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(api); r.Out.Header.Del("Accept-Encoding") },
		ModifyResponse: change,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	u.t.Cleanup(proxy.Close)
	u.env = append(u.env, "BOLTHOLE_API="+proxy.URL)
}

// oddly rewrites JSON as some brokers send it: [] for an empty object, and strings for numbers.
func oddly(value any) any {
	switch value := value.(type) {
	case float64:
		return fmt.Sprint(value)
	case []any:
		for i, item := range value {
			value[i] = oddly(item)
		}
		return append(value, nil)
	case map[string]any:
		for name, item := range value {
			value[name] = oddly(item)
		}
		if value["name"] == "broken" {
			value["messages_ready"], value["arguments"], value["message_stats"] = "unknown", "", []any{}
		}
		if len(value) == 0 {
			return []any{}
		}
	}
	return value
}

func TestQueuesAndDescribeReadOddReplies(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("broken")
	v.Queue("work")
	v.Bind("amq.direct", "k", "work")
	v.Publish("", "work", brokertest.Numbered(3)...)
	holdMessages(t, v, "work", 1)
	u := newUser(t, v)
	u.throughProxy(v, func(r *http.Response) error {
		var doc any
		if r.StatusCode != http.StatusOK {
			return nil
		} else if err := json.NewDecoder(r.Body).Decode(&doc); err != nil {
			return err
		}
		odd, err := json.Marshal(oddly(doc))
		_ = r.Body.Close()
		r.Body = io.NopCloser(bytes.NewReader(odd))
		r.Header.Del("Content-Length")
		return err
	})
	u.eventuallySays([]string{"describe", "work"}, "2 ready, 1 unacked", "guest 1 1 manual active", "k ◀─ amq.direct")
	requireLines(t, u.listQueues("name ready"), "broken <nil>", "work 2")
	u.run(exitDone, "queues").closeUp().says("broken classic ? 0")
}

func TestANamedQueueIsCountedWithoutTheAPI(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("work")
	v.Publish("", "work", brokertest.Numbered(3)...)
	untagged := v.User(rabbithole.Permissions{Read: ".*"})
	u := newUser(t, v)
	u.logInAs(v, untagged)

	requireLines(t, u.listQueues("name ready consumers unacked type dead_letter_queue", "work"),
		"work 3 0 <nil> <nil> <nil>")
	u.run(exitDone, "describe", "work").closeUp().says("work ? 3 ? 0", "set_user_tags")
	u.run(exitDone, "describe", "work", "-o", "json").says(`"ready": 3`, `"settings": null`)
	u.run(exitFailed, "queues", "wor").says(`no queue named exactly "wor"`, "management tag")
	for _, command := range []string{"queues", "queues --dead work", "graph", "route amq.direct k"} {
		u.run(exitFailed, strings.Fields(command)...).says("management tag")
	}
}

func TestUnknownIsShownAsUnknownWithStatisticsOff(t *testing.T) {
	t.Parallel()
	v := brokertest.On(brokertest.StartNode(t, node.Options{Config: []string{
		"management.disable_stats = true", "management_agent.disable_metrics_collector = true",
	}})).NewVhost(t)
	v.Policy("work", rabbithole.PolicyDefinition{"dead-letter-exchange": "amq.fanout", "delivery-limit": 3})
	v.Queue("work", brokertest.Type("quorum"))
	v.Queue("held")
	v.Bind("amq.fanout", "", "held")
	v.Publish("", "held", brokertest.Numbered(4)...)
	holdMessages(t, v, "held", 1)

	u := newUser(t, v)
	u.eventuallySays([]string{"queues"}, "held classic 3 1 ? ? ? DLQ").says("keeps no statistics")
	requireLines(t, u.listQueues("name ready unacked consumers publish_rate", "--dead"), "held 3 1 <nil> <nil>")
	u.run(exitDone, "describe", "held").closeUp().says("rates unknown", "Consumers\n unknown")
	u.run(exitDone, "describe", "work").closeUp().
		says("dead-letter-exchange amq.fanout policy for-work", "delivery-limit 3 policy for-work")

	u.throughProxy(v, func(r *http.Response) error {
		if strings.Contains(r.Request.URL.Path, "policies") {
			r.StatusCode = http.StatusForbidden
		}
		return nil
	})
	o := u.run(exitDone, "describe", "work").closeUp()
	if v.AtLeast(4, 0) { // the queue's own record has the definition
		o.says("delivery-limit 3 policy for-work")
		return
	}
	o.says("dead-letter-exchange unknown", "delivery-limit unknown", "unknown: a policy may set",
		"does not show which policy")
}
