package live

import (
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Place names a queue or an exchange anywhere on the broker.
type Place struct {
	Vhost string
	topology.Node
}

// QueueAt names a queue.
func QueueAt(vhost, name string) Place { return Place{vhost, topology.QueueNode(name)} }

// ExchangeAt names an exchange.
func ExchangeAt(vhost, name string) Place { return Place{vhost, topology.ExchangeNode(name)} }

func (p Place) IsQueue() bool { return p.Kind == topology.QueueKind }
func (p Place) key() string   { return p.Vhost + "\x00" + string(p.Kind) + "\x00" + p.Name }

// PlaceOf is the queue or exchange that a finding is about, if it is about one.
func PlaceOf(f *doctor.Finding) (Place, bool) {
	if f.Kind == doctor.OfExchange {
		return ExchangeAt(f.Vhost, f.Subject), true
	}
	return QueueAt(f.Vhost, f.Subject), f.Kind == doctor.OfQueue
}
