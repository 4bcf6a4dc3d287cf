package doctor

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// unboundExchange reports exchanges that lead nowhere.
func unboundExchange(v *vhostRun) {
	for _, x := range v.Exchanges() {
		// A plugin's exchange may need no binding.
		builtInType := slices.Contains([]string{"direct", "fanout", "topic", "headers"}, x.Type)
		if x.Name == "" || !builtInType || len(v.BindingsFrom(x.Name)) > 0 || x.Alternate.Set() || x.AlternateUnknown ||
			v.dropsExplained[x.Name] {
			continue
		}
		history, _ := fetched(v.run, v.exchangeHistories, named{v.vhost, x.Name})
		lost := history.In.Gain(mgmt.HistoryLength) - history.Out.Gain(mgmt.HistoryLength)
		switch {
		case lost > 0:
			v.dropsExplained[x.Name] = true
			d := v.about(Warning, OfExchange, x.Name).summary("published to, but nothing is bound to it").
				evidence("It has no binding and no alternate exchange. In the last %s, %s published to it reached no "+
					"queue.",
					human.Duration(mgmt.HistoryLength), messages(lost)).
				advice("Start the consumer that binds its queue here, or correct the publisher's exchange.")
			d.size = lost
			if !v.fixByCatching(d, x.Name, ".unrouted") {
				v.fixByDescribing(d, x.Name)
			}
		case !strings.HasPrefix(x.Name, "amq.") && !v.feedsMover(x.Name):
			v.about(Info, OfExchange, x.Name).causedInCluster("idle").summary("nothing is bound to it").
				evidence("It has 0 bindings and no alternate exchange, so whatever reaches it is dropped. No recent "+
					"publish to it is known.").
				advice("Bind a queue before anything publishes to it, or delete it.").
				fix("only draws the topology", v.command(v.vhost, "graph"))
		}
	}
}
