package doctor

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// table is a policy's definition, or an entry in a definitions file.
type table = map[string]any

// commandAbout writes a command about one queue or exchange.
func (v *vhostRun) commandAbout(command, name string, flags ...string) string {
	flags = slices.Concat(flags, v.flags[v.vhost])
	if strings.HasPrefix(name, "-") {
		return safe.Command(slices.Concat([]string{"bolthole", command}, flags, []string{"--", name})...)
	}
	return safe.Command(slices.Concat([]string{"bolthole", command, name}, flags)...)
}

// command writes a command about a whole vhost.
func (e *run) command(vhost, command string) string {
	return safe.Command(append([]string{"bolthole", command}, e.flags[vhost]...)...)
}

func (v *vhostRun) exportCommand(q *queue) string {
	return v.commandAbout("export", q.Name, "--file", notInFileName.ReplaceAllString(q.Name, "_")+".jsonl")
}

var notInFileName = regexp.MustCompile(`^[.-]|[^\w.-]`)

func onNode(node string, words ...string) string {
	return safe.Command(append([]string{"rabbitmqctl", "--node", node}, words...)...)
}

// closeConnection finds a connection's process by its name, which is all that the management API gives.
// rabbitmqctl lists no connection that a plugin makes inside the broker, so only the broker's own table can find one.
func closeConnection(c consumer) string {
	const reason = "closed to requeue its messages"
	name := c.Connection
	if c.throughPlugin() {
		return safe.Command("rabbitmqctl", "eval",
			`T = rabbit_connection_tracking, T:close_connections([T:lookup(_1)], "`+reason+`", 0).`, name)
	}
	return "rabbitmqctl list_connections --silent pid name | " +
		safe.Command("awk", "-F", `\t`, "-v", "name="+name, "$2 == name { print $1 }") +
		" | xargs -I PID rabbitmqctl close_connection PID " + safe.Word(reason)
}

// policyChange writes the command that gives one queue or exchange other
// settings; nil removes one. Only one policy applies to each, so the new one
// copies the current one and outranks it. It fails if that cannot be read.
func (v *vhostRun) policyChange(target topology.Node, current string, changes table) (command string, ok bool) {
	name, pattern := "bolthole-"+string(target.Kind)+"-"+target.Name, "^"+regexp.QuoteMeta(target.Name)+"$"
	applyTo, definition, priority := string(target.Kind)+"s", table{}, int64(0)
	if current != "" {
		at := slices.IndexFunc(v.policiesIn[v.vhost], func(p mgmt.Policy) bool { return p.Name == current })
		if at < 0 {
			return "", false
		}
		found := v.policiesIn[v.vhost][at]
		maps.Copy(definition, found.Definition)
		priority = found.Priority + 1
		if found.Pattern == pattern && found.ApplyTo != "all" && current[0] != '-' {
			// It serves nothing else, so it is changed in place.
			name = current
			applyTo = found.ApplyTo
			priority = found.Priority
		}
	}
	maps.Copy(definition, changes)
	maps.DeleteFunc(definition, func(_ string, value any) bool { return value == nil })
	if len(definition) == 0 {
		// The broker refuses an empty policy. This key matters only when a queue is declared.
		definition[v.locatorKey(target.Name)] = "client-local"
	}
	return safe.Command("rabbitmqctl", "set_policy", "--vhost", v.vhost, "--apply-to", applyTo,
		"--priority", toJSON(priority), name, pattern, toJSON(definition)), true
}

// locatorKey is the name under which a queue takes its locator. The broker passes over a policy with a key
// that the queue's type lacks, and from 4.3 it refuses the old name outright.
func (v *vhostRun) locatorKey(name string) string {
	if q, _ := v.Queue(name); q.Type == mgmt.Classic && !v.Version().AtLeast(4, 0) {
		return "queue-master-locator"
	}
	return "queue-leader-locator"
}

func (v *vhostRun) queuePolicy(q *queue, changes table) (command string, ok bool) {
	command, ok = v.policyChange(topology.QueueNode(q.Name), q.Policies.Name, changes)
	return command, ok && q.PoliciesKnown
}

// definitions are things to declare. rabbitmqctl has no other way to bind.
type definitions struct {
	Exchanges []table `json:"exchanges,omitempty"`
	Queues    []table `json:"queues,omitempty"`
	Bindings  []table `json:"bindings,omitempty"`
}

// declareRoute writes the command that binds a queue to an exchange. Either is
// made if it is missing: the exchange as a fanout, the queue as a classic one,
// which has no delivery limit.
func (v *vhostRun) declareRoute(exchange, queue string, keys ...string) string {
	var d definitions
	if !v.Has(topology.ExchangeNode(exchange)) {
		d.Exchanges = []table{
			{
				"vhost": v.vhost, "name": exchange, "type": "fanout", "durable": true, "auto_delete": false,
				"arguments": table{},
			},
		}
	}
	if !v.Has(topology.QueueNode(queue)) {
		d.Queues = []table{
			{
				"vhost": v.vhost, "name": queue, "durable": true, "auto_delete": false,
				"arguments": table{"x-queue-type": "classic"},
			},
		}
	}
	for _, key := range keys {
		d.Bindings = append(d.Bindings, table{
			"vhost": v.vhost, "source": exchange, "destination": queue, "destination_type": "queue", "routing_key": key,
			"arguments": table{},
		})
	}
	// From a pipe, rabbitmqctl 3.13 waits for ever. As root it turns into another user, who must be able to
	// read the file.
	return andThen(`defs=$(mktemp)`, `chmod a+r "$defs"`, safe.Command("printf", "%s", toJSON(d))+` >"$defs"`,
		`rabbitmqctl import_definitions "$defs"`, `rm "$defs"`)
}

// andThen joins commands of which each must have worked for the next to be safe.
func andThen(commands ...string) string { return strings.Join(commands, " && ") }

func toJSON(value any) string {
	doc, _ := json.Marshal(value) // all of it came from JSON
	return string(doc)
}
