package tui

import (
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// place names a queue or an exchange anywhere on the broker.
type place struct {
	vhost string
	topology.Node
}

func queueAt(vhost, name string) place    { return place{vhost, topology.QueueNode(name)} }
func exchangeAt(vhost, name string) place { return place{vhost, topology.ExchangeNode(name)} }

func (p place) isQueue() bool { return p.Kind == topology.QueueKind }
func (p place) key() string   { return p.vhost + "\x00" + string(p.Kind) + "\x00" + p.Name }

// placeOf is the queue or exchange that a finding is about, if it is about one.
func placeOf(f *doctor.Finding) (place, bool) {
	if f.Kind == doctor.OfExchange {
		return exchangeAt(f.Vhost, f.Subject), true
	}
	return queueAt(f.Vhost, f.Subject), f.Kind == doctor.OfQueue
}
