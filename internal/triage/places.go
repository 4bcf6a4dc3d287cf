package triage

import (
	"cmp"
	"slices"
	"strings"
)

const (
	longestName = 255 // of a queue. An origin comes from a header, which may hold anything.
	// placesAssured is how many queues, and origins, a cause may list even when others have used up the room.
	placesAssured = 16
)

type address struct{ vhost, name string }

// places counts a cause's letters by queue.
type places struct {
	counts   map[address]*int
	unlisted int
}

// add counts a letter, and returns by how many places the list grew.
func (p *places) add(vhost, name string, room bool) (grew int) {
	if count := p.counts[address{vhost, name}]; count != nil {
		*count++
		return 0
	}
	if len(name) > longestName || !room && len(p.counts) >= placesAssured {
		p.unlisted++
		return 0
	}
	if p.counts == nil {
		p.counts = map[address]*int{}
	}
	p.counts[address{vhost, strings.Clone(name)}] = new(1) // name may be a small part of a large header
	return 1
}

func (p *places) list() []Place {
	all := make([]Place, 0, len(p.counts))
	for at, count := range p.counts {
		all = append(all, Place{Name: at.name, Vhost: at.vhost, Count: *count})
	}
	slices.SortFunc(all, func(a, b Place) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name))
	})
	return all
}
