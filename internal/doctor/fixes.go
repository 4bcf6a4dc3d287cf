package doctor

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/repair"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// freeName returns a name made from another that no queue or exchange has, and that the broker allows.
func (v *vhostRun) freeName(base, suffix string) string {
	const longestBase = 230 // AMQP carries 255 bytes
	base = strings.ToValidUTF8(base[:min(len(base), longestBase)], "")
	if strings.HasPrefix(base, "amq.") { // reserved
		base = "amq-" + base[len("amq."):]
	}
	name := base + suffix
	for n := 2; v.Has(topology.QueueNode(name)) || v.Has(topology.ExchangeNode(name)); n++ {
		name = base + suffix + "." + strconv.Itoa(n)
	}
	return name
}

// fixByParking gives a finding the fix that sends a queue's dead letters to a new
// queue. It fails where the queue's arguments leave a policy no say.
func (v *vhostRun) fixByParking(d *draft, q *queue, suffix string) bool {
	return v.fixByParkingWith(d, q, suffix, nil)
}

// fixByParkingWith is fixByParking with more settings in the same policy.
func (v *vhostRun) fixByParkingWith(d *draft, q *queue, suffix string, also table) bool {
	parking := v.freeName(q.Name, suffix)
	exchange, keys, changes := parking, []string{""}, table{
		"dead-letter-exchange": parking, "dead-letter-routing-key": nil,
	}
	if q.DeadLetterExchange.Source == mgmt.FromArgument {
		exchange = q.DeadLetterExchange.Value
		keys = []string{parking}
		changes = table{"dead-letter-routing-key": parking}
		if q.DeadLetterKey.Source == mgmt.FromArgument || !v.RoutesByKey(exchange) ||
			v.bindingMatches(exchange, parking) {
			return false
		}
		if exchange == "" {
			keys = nil
		}
	}
	maps.Copy(changes, also)
	policy, ok := v.queuePolicy(q, changes)
	if ok {
		d.repair("sends its dead letters to a new queue, "+parking, v.declareRoute(exchange, parking, keys...), policy)
	}
	return ok
}

func (v *vhostRun) bindingMatches(exchange, key string) bool {
	hops := v.Route(exchange, key, nil).Hops
	return len(hops) > 0 && hops[0].Via == topology.Bound
}

// fixByCatching gives a finding the fix that keeps whatever an exchange cannot
// route, in a new queue at the end of its chain of alternates.
func (v *vhostRun) fixByCatching(d *draft, exchange, suffix string) bool {
	catchAll := v.freeName(exchange, suffix)
	does := "keeps such messages from now on in a new queue, " + catchAll
	for seen := map[string]bool{"": true}; !seen[exchange]; {
		seen[exchange] = true
		x, exists := v.Exchange(exchange)
		switch {
		case !exists, x.Type == "fanout" && len(seen) > 2:
			d.repair(does, v.declareRoute(exchange, catchAll, ""))
			return true
		case x.Alternate.Set():
			exchange = x.Alternate.Value
		default:
			policy, ok := v.policyChange(topology.ExchangeNode(exchange), x.Policy, table{
				"alternate-exchange": catchAll,
			})
			if ok {
				d.repair(does+", through an alternate exchange", v.declareRoute(catchAll, catchAll, ""), policy)
			}
			return ok
		}
	}
	return false
}

// fixByDescribing is for a finding that no command can repair. Its fix shows the queue or the exchange.
func (v *vhostRun) fixByDescribing(d *draft, name string) {
	d.fix("only shows its settings, consumers and routes", v.commandAbout("describe", name))
}

// fixByDisconnecting gives a finding the fix that takes their messages back from consumers.
func (v *vhostRun) fixByDisconnecting(d *draft, q *queue, culprits []consumer) {
	var all repair.Steps
	for _, c := range culprits {
		// Closing an MQTT connection would delete the queue of a clean session, and requeue nothing.
		if c.Connection != "" && c.protocol != mgmt.MQTT {
			all = all.With(repair.Steps{repair.CloseConnection{
				Vhost: v.vhost, Name: c.Connection, Client: c.label, ThroughPlugin: c.throughPlugin(),
			}})
		}
	}
	slices.SortFunc(all, func(a, b repair.Step) int { return strings.Compare(a.Command(), b.Command()) })
	if len(all) == 0 {
		v.fixByDescribing(d, q.Name)
		return
	}
	steps := all[:min(len(all), mostFixed)]
	what := "the connection"
	if len(all) > 1 {
		what = strconv.Itoa(len(steps)) + " of the " + strconv.Itoa(len(all)) + " connections"
	}
	d.repair("closes "+what+", which requeues the messages; any that were half done will be done again", steps...)
	if q.AutoDelete || q.Exclusive {
		d.advice("This queue is deleted, messages and all, when its last consumer goes.")
	}
}
