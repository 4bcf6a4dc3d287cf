package inspect_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/inspect"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/view"
)

type entry = map[string]any

func oneOf[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

var randomKeys = []string{"a", "b", "a.b", "q1", "q2.dlq"}

// randomDefinitions are those of one vhost, with sound and unsound dead-lettering.
func randomDefinitions(dice *rand.Rand) map[string][]entry {
	exchanges, queues := []string{"x0", "x1", "x2", "x3"}, []string{"q0", "q1", "q2", "q2.dlq", "q3.retry", "q4_error"}
	anyExchange := append([]string{"", "gone", "amq.topic"}, exchanges...)
	some := func(prefix string) entry {
		settings := entry{}
		for _, s := range []struct {
			key   string
			value any
		}{
			{"dead-letter-exchange", oneOf(dice, anyExchange...)}, {"message-ttl", 60_000}, {"max-length", 100},
			{"overflow", "reject-publish"},
		} {
			if dice.IntN(3) == 0 || prefix == "" && s.key == "dead-letter-exchange" {
				settings[prefix+s.key] = s.value
			}
		}
		if settings[prefix+"dead-letter-exchange"] != nil && dice.IntN(2) == 0 {
			settings[prefix+"dead-letter-routing-key"] = oneOf(dice, randomKeys...)
		}
		return settings
	}
	d := map[string][]entry{}
	for _, name := range exchanges {
		d["exchanges"] = append(d["exchanges"], entry{
			"name": name, "type": oneOf(dice, "direct", "topic", "fanout", "headers"), "durable": true,
			"auto_delete": false, "arguments": oneOf(dice, entry{}, entry{}, entry{"alternate-exchange": "x3"}),
		})
	}
	for _, name := range queues {
		arguments := some("x-")
		arguments["x-queue-type"] = oneOf(dice, "classic", "classic", "classic", "quorum")
		d["queues"] = append(d["queues"], entry{"name": name, "durable": true, "auto_delete": false,
			"arguments": arguments})
	}
	for range 8 {
		kind, to := "queue", oneOf(dice, queues...)
		if dice.IntN(4) == 0 {
			kind, to = "exchange", oneOf(dice, exchanges...)
		}
		d["bindings"] = append(d["bindings"], entry{
			"source": oneOf(dice, exchanges...), "destination": to, "destination_type": kind,
			"routing_key": oneOf(dice, append([]string{"#", "a.*"}, randomKeys...)...),
			"arguments":   oneOf(dice, entry{}, entry{}, entry{"x-match": "any", "n": 1}),
		})
	}
	for priority := range 3 {
		policy := entry{
			"name": fmt.Sprint("p", priority), "priority": priority, "apply-to": oneOf(dice, "queues", "all"),
			"pattern": oneOf(dice, ".*", "^q[01]", `dlq$`, `^(?!.*\.dlq$)`), "definition": some(""),
		}
		if dice.IntN(3) == 0 {
			policy["apply-to"], policy["pattern"] = "exchanges", "^x[01]"
			policy["definition"] = entry{"alternate-exchange": oneOf(dice, "x2", "gone")}
		}
		d["policies"] = append(d["policies"], policy)
	}
	return d
}

func writeDefinitions(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "definitions.json")
	bt.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// findingsBeside leaves out those of the checks that another report has skipped whole.
func findingsBeside(d, file *view.Diagnosis) (lines []string) {
	for _, f := range d.Findings {
		if !strings.Contains(fmt.Sprint(file.Skipped), "{"+f.Check+" a definitions file") {
			lines = append(lines, fmt.Sprint(f.Check, f.Severity, f.Subject, f.Also, f.Summary, f.Steps.Command()))
		}
	}
	return lines
}

func TestAFileAndTheBrokerThatImportedItAgree(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			v := bt.New(t)
			doc, err := json.Marshal(randomDefinitions(rand.New(rand.NewPCG(seed, 1))))
			bt.Must(t, err)
			v.Post("definitions/"+url.PathEscape(v.Name), string(doc))
			overview, err := v.Admin.Overview()
			bt.Must(t, err)
			file, err := inspect.ReadDefinitions(writeDefinitions(t, string(doc)), &v.Name, overview.RabbitMQVersion)
			bt.Must(t, err)

			offline := file.Diagnose()
			var live *view.Diagnosis
			defer func() {
				if t.Failed() && live != nil {
					t.Logf("%s\nfile:   %q\nbroker: %q", doc, findingsBeside(offline, offline),
						findingsBeside(live, offline))
				}
			}()
			bt.Eventually(t, "the findings agree", func() bool { // The broker applies a policy in the background.
				live, err = inspect.Diagnose(t.Context(), v.Client())
				return err == nil && slices.Equal(findingsBeside(live, offline), findingsBeside(offline, offline))
			})
			for i, key := range randomKeys {
				exchange, headers := fmt.Sprint("x", i%4), amqp.Table{"n": int64(i % 2)}
				fromFile, err := file.Route(exchange, key, headers)
				bt.Must(t, err)
				fromBroker, err := inspect.Route(t.Context(), v.Client(), exchange, key, headers)
				bt.Must(t, err)
				if !reflect.DeepEqual(fromFile.Hops, fromBroker.Hops) || !fromFile.Complete {
					t.Errorf("%s %s: the file gives %v, and the broker %v", exchange, key, fromFile.Hops,
						fromBroker.Hops)
				}
			}
		})
	}
}

func TestAFaultInDefinitionsIsNamedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "ends before",
		"{\n \"queues\": [\n {\"name\":1,}]}": "line 3, column 11",
		`[]`:                                  "holds no definitions",
		`{"exchanges":[{"name":"a","type":"Topic"}]}`: "exchanges[0]: its type",
		`{"queues":{}}`:                                   "queues: it should be a list",
		`{"queues":[{"name":"a"},{}]}`:                    `queues[1]: it needs a "name"`,
		`{"queues":[{"name":"a","arguments":"x"}]}`:       `queues[0]: its "arguments"`,
		`{"bindings":[{"source":"a","destination":"b"}]}`: `bindings[0]: its "destination_type"`,
		`{"policies":[{"name":"p","pattern":"("}]}`:       "policies[0]: its pattern",
		`{"vhosts":[{"name":"a"},{"name":"b"}]}`:          "Name one with --vhost: a, b",
	} {
		if _, err := inspect.ReadDefinitions(writeDefinitions(t, text), nil, ""); !strings.Contains(fmt.Sprint(err),
			want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}
