package doctor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// recently is how lately a message must have been lost for the loss to count as going on.
const recently = time.Minute

// unroutable reports publishes that reached no queue, and those that only an alternate exchange saved.
func unroutable(v *vhostRun) {
	for q := range v.unexplained() {
		if q.role == topology.CatchAll && q.Ready.Value > 0 && q.Consumers.Value == 0 {
			var exchanges []string
			for _, alternate := range v.CaughtFrom(q.Name) {
				exchanges = append(exchanges, v.AlternateOf(alternate)...)
			}
			v.explain(Warning, q).summary("%s that no binding matched", messages(q.Ready.Value)).
				evidence("It holds %s that %s could not route and passed to its alternate exchange. Nothing consumes "+
					"them.", messages(q.Ready.Value), nameList(sorted(exchanges))).
				advice("Correct the publisher's key or add the binding, then redrive them with --to-exchange.").
				fix("only shows their routing keys", v.commandAbout("peek", q.Name, "--group-by", "key"))
		}
	}
	history := v.unroutable.value[v.vhost]
	if !v.skipOnError(v.unroutable.err) || unrouted(history, mgmt.HistoryLength) == 0 {
		return
	}

	// The broker counts unroutable messages by vhost. An exchange that took in more than it
	// passed on is to blame; one that fans out can hide its losses, and is only a candidate.
	// So is the default exchange, for which RabbitMQ 3.10 can count a missing queue as reached.
	var candidates, even []string
	blamed := false
	for _, x := range v.Exchanges() {
		h, ok := fetched(v.run, v.exchangeHistories, named{v.vhost, x.Name})
		short := h.In.Gain(mgmt.HistoryLength) - h.Out.Gain(mgmt.HistoryLength)
		blamed = blamed || short > 0
		switch {
		case !ok || h.In.Gain(mgmt.HistoryLength) == 0 || v.dropsExplained[x.Name] || v.routesAll(x.Name):
		case short > 0:
			v.reportUnrouted(OfExchange, x.Name, history, min(short, unrouted(history, mgmt.HistoryLength)),
				h.In.Gain(recently) > h.Out.Gain(recently))
		case short < 0:
			candidates = append(candidates, x.Name)
		default:
			even = append(even, x.Name)
		}
	}
	if len(candidates) == 0 {
		candidates = even
	} else if slices.Contains(even, "") && !v.Version().AtLeast(3, 13) {
		candidates = append(candidates, "")
	}
	switch count := unrouted(history, mgmt.HistoryLength); {
	case blamed || len(candidates) == 0:
	case len(candidates) == 1:
		v.reportUnrouted(OfExchange, candidates[0], history, count, true)
	default:
		v.reportUnrouted(OfVhost, v.vhost, history, count, true).
			evidence("They went to %s.", strings.Replace(nameList(exchangeLabels(candidates)), " and ", " or ", 1))
	}
}

func unrouted(h mgmt.History, d time.Duration) int64 { return h.Dropped.Gain(d) + h.Returned.Gain(d) }

func (v *vhostRun) reportUnrouted(kind Kind, name string, history mgmt.History, count int64, goesOn bool) *draft {
	d := v.about(warningIf(goesOn && unrouted(history, recently) > 0), kind, cmp.Or(name, "amq.default")).
		summary("%s published to no queue", messages(count)).
		evidence("In the last %s, %s matched no binding. In this vhost the broker dropped %s and returned %s to "+
			"publishers that asked.",
			human.Duration(mgmt.HistoryLength), messages(count), human.Count(history.Dropped.Gain(mgmt.HistoryLength)),
			human.Count(history.Returned.Gain(mgmt.HistoryLength)))
	d.size = count
	if quiet := min(history.Dropped.Still(), history.Returned.Still()); quiet >= recently {
		d.evidence("The last was %s ago.", human.Duration(quiet))
	}
	if senders := v.unroutedSenders(); len(senders) > 0 {
		d.evidence("Unroutable publishes came from %s.", nameList(senders))
	}
	switch x, _ := v.Exchange(name); {
	case kind == OfVhost:
		d.advice("Give each of these exchanges an alternate exchange to see which, and with what keys.").
			fix("only draws the topology", v.command(v.vhost, "graph"))
	case name == "":
		d.advice("The default exchange routes by queue name, so a queue is missing or misspelt. Replies to clients "+
			"that have gone look the same.").
			fix("only lists the queues that exist", v.command(v.vhost, "queues"))
	default:
		if x.Alternate.Set() {
			d.evidence("Its alternate exchange, %s, is missing or has no binding for them.", x.Alternate.Value)
		}
		if !v.fixByCatching(d.advice("Add the missing binding, or correct the publisher's routing key."), name,
			".unrouted") {
			v.fixByDescribing(d, name)
		}
	}
	return d
}

func (v *vhostRun) unroutedSenders() (names []string) {
	for _, ch := range v.Channels.Items {
		if ch.Vhost == v.vhost && ch.Dropped.Total.Value+ch.Returned.Total.Value > 0 {
			names = append(names, describeClient(v.connections[ch.Connection].ClientName, ch.User, ch.Host))
		}
	}
	return sorted(names)
}

// routesAll reports whether every message that enters an exchange reaches a queue.
func (v *vhostRun) routesAll(exchange string) bool {
	// No binding is written for this key, so only one that takes any key can match it.
	return len(v.Route(exchange, "\x00"+strings.Repeat(".\x00", 40), nil).Queues) > 0
}
