package doctor

import (
	"maps"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// amqp10Suspects are the AMQP 1.0 connections of each vhost in which a queue with messages has a consumer that
// names no connection. Only a connection's own sessions tell which queues it reads.
func (f *Facts) amqp10Suspects() (connections []suspect) {
	wanted := map[string]bool{}
	for _, c := range f.Consumers.Items {
		if t := f.Topologies[c.Vhost]; t != nil && c.Connection == "" && c.Speaks(mgmt.Connection{}) == mgmt.AMQP10 {
			q, _ := t.Queue(c.Queue)
			wanted[c.Vhost] = wanted[c.Vhost] || q.Messages().Value > 0
		}
	}
	for _, c := range f.Connections.Items {
		if wanted[c.Vhost] && c.Speaks() == mgmt.AMQP10 {
			connections = append(connections, suspect{named: named{c.Vhost, c.Name}})
		}
	}
	return connections
}

// joinReceivers gives each such consumer the link, and so the connection, that has its queue and tag.
// Consumers that are alike in both are alike in all that the broker lists, so any of them will do for a link.
func (f *Facts) joinReceivers(byConnection map[named]lookup[[]mgmt.Receiver]) {
	f.receivers = map[mgmt.ConsumerID]mgmt.Receiver{}
	unjoined := map[[3]string][]int{}
	for i, c := range f.Consumers.Items {
		if c.Connection == "" {
			place := [3]string{c.Vhost, c.Queue, c.Tag}
			unjoined[place] = append(unjoined[place], i)
		}
	}
	for _, connection := range f.Connections.Items {
		for _, link := range byConnection[named{connection.Vhost, connection.Name}].value {
			place := [3]string{connection.Vhost, link.Queue, link.Tag}
			if len(unjoined[place]) == 0 {
				continue
			}
			c := &f.Consumers.Items[unjoined[place][0]]
			unjoined[place] = unjoined[place][1:]
			c.Connection = connection.Name
			c.User = connection.User
			c.Host = connection.Host
			f.receivers[c.ID()] = link
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(byConnection)), lookup[[]mgmt.Receiver].failed) {
		f.receiversErr = errSomeReceivers
	}
}
