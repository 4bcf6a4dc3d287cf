//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The goal: each answer about a file of 10,000 queues takes under 2 s.
func TestDefinitionsOfManyQueues(t *testing.T) {
	type entry = map[string]any
	d := map[string][]entry{
		"exchanges": {{"name": "dead", "type": "direct"}},
		"policies": {
			{"name": "limit", "pattern": `^(?!amq\.).*`, "apply-to": "queues", "definition": entry{"max-length": 9}},
		},
	}
	for n := range sized(5000) {
		work, dlq := fmt.Sprint("service", n), fmt.Sprint("service", n, ".dlq")
		d["queues"] = append(d["queues"], entry{"name": dlq, "durable": true}, entry{
			"name": work, "durable": true,
			"arguments": entry{"x-dead-letter-exchange": "dead", "x-dead-letter-routing-key": work},
		})
		d["bindings"] = append(d["bindings"],
			entry{"source": "amq.topic", "destination": work, "destination_type": "queue", "routing_key": work + ".#"},
			entry{"source": "dead", "destination": dlq, "destination_type": "queue", "routing_key": work})
	}
	doc, err := json.Marshal(d)
	bt.Must(t, err)
	binary, path := buildStatic(t), filepath.Join(t.TempDir(), "definitions.json")
	bt.Must(t, os.WriteFile(path, doc, 0o600))
	for _, args := range [][]string{{"doctor"}, {"graph"},
		{"route", "amq.topic", "service1.x", "--expect", "service1"}} {
		began := time.Now()
		bt.Must(t, exec.Command(binary, append(args, "--definitions", path, "--broker-version", "4.2")...).Run())
		fmt.Printf("FIGURE %s: %s: %v\n", t.Name(), args[0], time.Since(began).Round(time.Millisecond))
	}
}
