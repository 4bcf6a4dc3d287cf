package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// nameList lists names in a sentence, and counts those past the first few.
func nameList(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		names = append(slices.Clip(names[:shown]), human.Count(len(names)-shown)+" more")
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// sorted returns names in order, each once.
func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func messages(n int64) string { return human.Plural(n, "message") }

func perSecond(rate float64) string {
	if rate > 0 && rate < 0.05 {
		return "under 0.1/s"
	}
	return topology.Rate(rate) + "/s"
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%d%%", int(100*float64(part)/float64(whole)))
}

func exchangeLabel(name string) string { return topology.ExchangeNode(name).Label() }

func describeClient(name, otherwise, host string) string {
	name = cmp.Or(name, otherwise, "a client")
	if host != "" {
		return name + " (" + host + ")"
	}
	return name
}

func labels(consumers []consumer) string {
	names := make([]string, len(consumers))
	for i, c := range consumers {
		names[i] = c.label
	}
	return nameList(sorted(names))
}

// setBy says where one of a queue's settings comes from.
func (q *queue) setBy(source mgmt.Source) string {
	switch source {
	case mgmt.FromArgument:
		return "a queue argument"
	case mgmt.FromPolicy:
		return "policy " + q.Policies.Name
	case mgmt.FromOperatorPolicy:
		return "operator policy " + q.Policies.OperatorName
	case mgmt.FromDefault:
		return "the broker's default"
	}
	return "a " + string(source)
}

// holds is a sentence, or "" for a queue that is only defined.
func (e *run) holds(q *queue) string {
	if e.fromFile {
		return ""
	}
	return "It holds " + q.holding() + "."
}

func (q *queue) holding() string {
	if count := q.Messages(); count.Known {
		return messages(count.Value)
	}
	return "an unknown number of messages"
}
