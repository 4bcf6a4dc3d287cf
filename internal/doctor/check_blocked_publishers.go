package doctor

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/human"
)

// blockedPublishers reports connections that the broker holds back, where no reported alarm explains it.
func blockedPublishers(e *run) {
	if e.alarmRaised {
		return
	}
	if blocked := e.connectionsIn("blocked"); len(blocked) > 0 {
		e.aboutConnections(Critical, blocked).
			summary("%s blocked from publishing", human.Plural(len(blocked), "connection")).
			evidence("The broker reads nothing more from %s.", connectionLabels(blocked)).
			advice("Only a resource alarm does this, so one has just begun or ended.").
			fix("lists the alarms in effect", "rabbitmq-diagnostics alarms")
	}

	// Flow control comes and goes under any heavy load. It is trouble when nothing gets through.
	channelsOf := groupBy(e.Channels.Items, func(ch mgmt.Channel) string { return ch.Connection })
	for vhost, slowed := range groupBy(e.connectionsIn("flow"), func(c mgmt.Connection) string { return c.Vhost }) {
		rate := 0.0
		for _, c := range slowed {
			for _, ch := range channelsOf[c.Name] {
				rate += ch.Publish.Rate.Value
			}
		}
		e.aboutConnections(warningIf(rate == 0 && e.Overview.Rates), slowed).
			summary("%s held back by flow control", human.Plural(len(slowed), "connection")).
			evidence("A queue takes messages more slowly than they come from %s: %s get through.",
				connectionLabels(slowed), perSecond(rate)).
			advice("Look for a queue on a slow disk or an overloaded node, or spread the load over more queues.").
			fix("only lists the queues with their rates", e.command(vhost, "queues"))
	}
	slices.SortStableFunc(e.drafts, func(a, b *draft) int { return cmp.Compare(a.Vhost, b.Vhost) })
}

func (e *run) connectionsIn(state string) (found []mgmt.Connection) {
	for _, c := range e.Connections.Items {
		if c.State == state {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b mgmt.Connection) int { return cmp.Compare(a.Label(), b.Label()) })
	return found
}

func (e *run) aboutConnections(severity Severity, connections []mgmt.Connection) *draft {
	d := e.report(severity, OfConnection, connections[0].Label())
	d.Vhost = connections[0].Vhost
	for _, c := range connections[1:] {
		d.Also = append(d.Also, c.Label())
	}
	return d
}

func connectionLabels(connections []mgmt.Connection) string {
	names := make([]string, len(connections))
	for i, c := range connections {
		names[i] = describeClient(c.ClientName, c.User, c.Host)
	}
	return nameList(sorted(names))
}
