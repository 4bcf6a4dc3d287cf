package framework

import (
	"cmp"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Routes is what a Reader asks of a vhost's topology.
type Routes interface {
	HasQueue(name string) bool
	Reach(exchange, key string, headers amqp.Table) (queues []string, complete bool)
}

// Reader reads and restores parked messages. It is safe for concurrent use.
type Reader struct {
	routes  Routes
	inHouse []*framework
}

// NewReader returns a Reader for a vhost. Without routes, an origin that depends
// on the bindings is ambiguous.
func NewReader(routes Routes, conventions ...Convention) *Reader {
	r := &Reader{routes: routes}
	for _, c := range conventions {
		r.inHouse = append(r.inHouse, c.framework())
	}
	return r
}

// Read says what is known about a message found in queue. A malformed header or
// envelope only leaves facts out.
func (r *Reader) Read(queue string, m message.Message) Failure {
	p := &parked{Message: m, queue: queue, routes: r.routes}
	var f Failure
	var task string
	for _, fw := range r.layers(p) {
		fw.fill(p, &f)
		p.fillText(&task, fw.task)
		if f.Framework == "" {
			f.Framework = fw.name
		}
	}
	if f.Origin == queue {
		f.Origin = "" // it is home already, with the headers of an earlier failure
	}
	if f.Origin != "" {
		f.Ambiguous = ""
	}
	// A wrapper such as "Listener threw exception" would put every failure in one group.
	if all := causes(f.Stack); len(all) > 1 || f.Error == "" {
		if kind, text := heading(all[0]); kind != "" {
			f.ErrorType, f.Error = kind, text
		}
	} else if f.ErrorType == "" {
		f.ErrorType, _ = heading(all[0])
	}
	if f.Error = cmp.Or(f.Error, f.ErrorType); f.Error == "" && task != "" {
		f.Error = "task " + task + " (no error recorded)"
	}
	return f
}

// layers lists the descriptions that apply to a message, the most trusted
// first: the user's conventions, at most one framework, then common headers.
func (r *Reader) layers(p *parked) []*framework {
	var layers []*framework
	for _, fw := range r.inHouse {
		if fw.recognises(p) {
			layers = append(layers, fw)
		}
	}
	for _, fw := range frameworks {
		if fw.recognises(p) {
			layers = append(layers, fw)
			break
		}
	}
	return append(layers, &generic)
}
