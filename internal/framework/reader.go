package framework

import (
	"cmp"
	"strings"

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
	for _, convention := range r.conventions(p) {
		convention.fill(p, &f)
	}
	named := f
	fw := p.framework()
	fw.fill(p, &f)
	generic.fill(p, &f)

	if f.Origin == queue {
		f.Origin = "" // it is home already, with the headers of an earlier failure
	}
	if f.Origin != "" {
		f.Ambiguous = ""
	}
	if named.Error != "" {
		f.ErrorType, f.Error = named.ErrorType, named.Error
	} else {
		f.preferRootCause()
	}
	f.Error = cmp.Or(f.Error, f.ErrorType)
	if f.Error == "" {
		p.fillText(&f.Error, fw.task)
		if f.Error != "" {
			f.Error = "task " + f.Error + " (no error recorded)"
		}
	}
	return f
}

// preferRootCause takes the error from the stack trace where that says more. A
// wrapper such as "Listener threw exception" would put every failure in one group.
func (f *Failure) preferRootCause() {
	all := causes(f.Stack)
	switch kind, text := heading(all[0]); {
	case kind != "" && (len(all) > 1 || f.Error == ""):
		f.ErrorType, f.Error = kind, text
	case kind != "":
		f.ErrorType = cmp.Or(f.ErrorType, kind)
	case f.Error == "" && f.ErrorType == "" && text == strings.TrimSpace(text): // an indented line is a frame
		f.Error = text
	}
}

// conventions lists the user's own descriptions that apply to a message.
func (r *Reader) conventions(p *parked) (found []*framework) {
	for _, fw := range r.inHouse {
		if fw.recognises(p) {
			found = append(found, fw)
		}
	}
	return found
}

// framework returns the framework that parked the message, or one that knows nothing.
func (p *parked) framework() *framework {
	for _, fw := range frameworks {
		if fw.recognises(p) {
			return fw
		}
	}
	return &unrecognised
}

var unrecognised framework
