package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Miss is a binding that a message did not match.
type Miss struct {
	From    string `json:"from"`
	To      Node   `json:"to"`
	Binding string `json:"binding"`
	Why     string `json:"why"` // "" when the two keys say it all

	distance int
}

// Nearest returns at most limit bindings of an exchange in which a message
// matched none, those that it came closest to first.
func (t *Topology) Nearest(exchange, routingKey string, headers amqp.Table, limit int) []Miss {
	misses := []Miss{}
	if exchange == "" {
		for _, q := range t.queues {
			misses = append(misses, Miss{
				To: QueueNode(q.Name), Binding: q.Name, distance: editDistance(q.Name, routingKey),
			})
		}
	}
	e, _ := t.Exchange(exchange)
	for _, b := range t.from[exchange] {
		m := Miss{From: exchange, To: destination(b), Binding: bindingLabel(e, b)}
		switch e.Type {
		case "headers":
			m.distance, m.Why = t.headersDistance(b.Arguments, headers)
		case "topic":
			m.distance = topicDistance(words(b.Key), words(routingKey))
			if pattern := words(b.Key); !slices.Contains(pattern, "#") && len(pattern) != len(words(routingKey)) {
				m.Why = fmt.Sprintf("it takes keys of %d words, not %d", len(pattern), len(words(routingKey)))
			}
		default:
			m.distance = editDistance(b.Key, routingKey)
			if IsPattern(b.Key) {
				m.distance = min(m.distance, topicDistance(words(b.Key), words(routingKey)))
				m.Why = "wildcards mean nothing to a direct exchange"
			}
		}
		if e.Type != "headers" && strings.EqualFold(b.Key, routingKey) {
			m.distance, m.Why = 0, "the case differs"
		}
		misses = append(misses, m)
	}
	slices.SortStableFunc(misses, func(a, b Miss) int { return cmp.Compare(a.distance, b.distance) })
	return misses[:min(limit, len(misses))]
}

// Similar returns the few names of these kinds that a mistyped one may have meant.
func (t *Topology) Similar(name string, kinds ...Kind) []string {
	distances, typed := map[string]int{}, strings.ToLower(name)
	for kind, names := range map[Kind]map[string]int{QueueKind: t.queueAt, ExchangeKind: t.exchangeAt} {
		if !slices.Contains(kinds, kind) || len(name) > maxName {
			continue
		}
		for candidate := range names {
			lower := strings.ToLower(candidate)
			if d := editDistance(lower, typed); candidate != "" &&
				(d <= min(len(name)/3, 3) || strings.Contains(lower, typed)) {
				distances[candidate] = d
			}
		}
	}
	names := sortedKeys(distances)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return names[:min(nearestShown, len(names))]
}

func (t *Topology) headersDistance(arguments, headers amqp.Table) (distance int, why string) {
	compared, _ := conditions(arguments)
	var reasons []string
	for _, name := range sortedKeys(compared) {
		if got, present := headers[name]; !present {
			distance, reasons = distance+2, append(reasons, "no header "+name)
		} else if t.matchHeader(name, compared[name], headers) == no {
			distance, reasons = distance+1, append(reasons, name+" is "+headerLabel(got))
		}
	}
	return distance, strings.Join(reasons, ", ")
}

// topicDistance is about how many characters of a key must change for a pattern to match it.
func topicDistance(pattern, key []string) int {
	row := make([]int, len(key)+1)
	for j, word := range key {
		row[j+1] = row[j] + len(word) + 1
	}
	for _, want := range pattern {
		if want == "#" {
			for j := range key {
				row[j+1] = min(row[j+1], row[j])
			}
			continue
		}
		diagonal := row[0]
		row[0] += len(want) + 1
		for j, word := range key {
			if want != "*" {
				diagonal += editDistance(want, word)
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+len(want)+1, row[j]+len(word)+1)
		}
	}
	return row[len(key)]
}

func editDistance(a, b string) int { return levenshtein.Distance(a, b, nil) }
