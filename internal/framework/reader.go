package framework

import (
	"cmp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Reader reads and restores parked messages. It is safe for concurrent use.
type Reader struct {
	routes  Routes
	keys    *keyRoutes
	inHouse []*framework
}

// NewReader returns a Reader for a vhost. Without routes, an origin that depends
// on the bindings is ambiguous.
func NewReader(routes Routes, conventions ...Convention) *Reader {
	r := &Reader{routes: routes, keys: &keyRoutes{known: map[string][]keyRoute{}}}
	for _, c := range conventions {
		r.inHouse = append(r.inHouse, c.framework())
	}
	return r
}

// Read says what is known about a message found in queue. A malformed header or
// envelope only leaves facts out.
func (r *Reader) Read(queue string, m message.Message) Failure {
	p := &parked{Message: m, queue: queue, routes: r.routes, keys: r.keys}
	var f Failure
	f.noteRedrive(m.Headers)
	for _, convention := range r.conventions(p) {
		convention.fill(p, &f)
	}
	inHouse := f
	f.parkedBy = p.framework()
	fw := cmp.Or(f.parkedBy, &unrecognised)
	fw.fill(p, &f)
	generic.fill(p, &f)

	if inHouse.Error != "" {
		f.ErrorType, f.Error = inHouse.ErrorType, inHouse.Error
	} else {
		f.preferRootCause()
	}
	if f.Origin != "" {
		f.Ambiguous = ""
	}
	if f.Origin == queue {
		f.Origin = "" // The headers are of an earlier failure, after which the message was sent back here.
	}
	p.settleConflict(&f)
	p.takeCarried(&f)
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

// framework returns the framework that parked the message, or nil.
func (p *parked) framework() *framework {
	for _, fw := range frameworks {
		if fw.recognises(p) {
			return fw
		}
	}
	return nil
}

// unrecognised stands in where no framework is recognised. It reads and changes nothing.
var unrecognised framework
