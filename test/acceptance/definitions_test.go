package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const clusterExport = "\ufeff" + `{
  "rabbit_version": "3.13.7",
  "users": [{"name": "app", "password_hash": "SECRET"}],
  "vhosts": [{"name": "/"}, {"name": "shop", "metadata": {"default_queue_type": "quorum"}}],
  "parameters": [
    {"vhost": "shop", "component": "operator_policy", "name": "cap",
     "value": {"pattern": "dlq", "apply-to": "queues", "definition": {"max-length": 9}}},
    {"vhost": "shop", "component": "shovel", "name": "out", "value": {
      "src-uri": "amqp:///shop", "src-queue": "audit", "dest-uri": "amqp://u:SECRET@SECRET.example", "dest-queue": "in"}}
  ],
  "policies": [{"vhost": "shop", "name": "dlx", "pattern": "^(?!.*dlq)",
    "definition": {"dead-letter-exchange": "dead"}}],
  "queues": [
    {"vhost": "shop", "name": "billing", "durable": true}, {"vhost": "shop", "name": "audit", "durable": true},
    {"vhost": "shop", "name": "dlq", "durable": true, "arguments": []},
    {"vhost": "/", "name": "lost", "durable": true, "arguments": {"x-dead-letter-exchange": "gone"}}
  ],
  "exchanges": [{"vhost": "shop", "name": "dead", "type": "fanout"}],
  "bindings": [
    {"vhost": "shop", "source": "dead", "destination": "dlq", "destination_type": "queue"},
    {"vhost": "shop", "source": "amq.topic", "destination": "billing", "destination_type": "queue",
     "routing_key": "order.*"},
    {"vhost": "shop", "source": "amq.topic", "destination": "typo", "destination_type": "queue", "routing_key": "#"}
  ]
}`

func TestADefinitionsFileIsAnsweredWithNoBroker(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.env = append(u.env, "BOLTHOLE_URL=amqp://"+refusingPort(t))
	bt.Must(t, os.WriteFile(filepath.Join(u.home, "d.json"), []byte(clusterExport), 0o600))
	run := func(want exitCode, line string) outcome {
		t.Helper()
		out := u.run(want, strings.Fields(line+" --definitions d.json")...)
		if strings.Contains(out.stdout+out.stderr, "SECRET") {
			t.Errorf("%s prints a secret:\n%s%s", line, out.stdout, out.stderr)
		}
		return out
	}
	run(exitFindings, "doctor").says("lost: its dead-letter exchange does not exist", "no-consumers", "live broker")
	run(exitDone, "doctor --vhost shop").says("operator policy cap", `bindings[2]: the binding is left out`)
	run(exitFindings, "doctor --vhost shop --broker-version 4.3").says("one look can delete")
	run(exitFindings, "doctor -A -o json").says(`"vhost": "shop"`, `"vhost": "/"`)
	run(exitDone, "doctor --ignore dlx-missing").says("1 ignored")
	for _, format := range []string{"text", "json", "dot", "mermaid"} {
		run(exitDone, "graph --vhost shop -o "+format).says("billing", "shovel out")
	}
	run(exitDone, "route amq.topic order.paid --vhost shop --expect billing").says("Reaches 1 queue")
	run(exitFindings, "route amq.topic order.paid --vhost shop --expect billing --expect audit").says("reach audit")
	run(exitUsage, "graph --vhost shp").says("shop")
	run(exitUsage, "graph --broker-version new")
	u.run(exitUsage, "doctor", "--definitions", "none.json").says("none.json")
	u.run(exitUsage, "doctor", "--broker-version", "4.2")
}
