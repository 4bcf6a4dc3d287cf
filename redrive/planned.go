package redrive

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// plannedMoves are the messages that a plan moves, each with its way, in twelve bytes a message. After the last add,
// sort must come before any other method.
type plannedMoves struct {
	moves   []plannedMove
	ways    []string
	numbers map[string]uint16 // of the ways, from 1
}

type plannedMove struct {
	fingerprint message.Fingerprint
	way         uint16 // 0 once the numbers have run out
	twin        uint32 // counted from 1
}

func parseID(id string) (m plannedMove, ok bool) {
	text, suffix, isTwin := strings.Cut(id, "-")
	if len(text) != hex.EncodedLen(len(m.fingerprint)) {
		return m, false
	}
	_, err := hex.Decode(m.fingerprint[:], []byte(text))
	twin := uint64(1)
	if isTwin && err == nil {
		twin, err = strconv.ParseUint(suffix, 10, 32)
	}
	m.twin = uint32(twin)
	return m, err == nil
}

func (m plannedMove) id() string { return scan.TwinID(m.fingerprint.String(), int(m.twin)) }

func byFingerprint(a, b plannedMove) int { return bytes.Compare(a.fingerprint[:], b.fingerprint[:]) }

func byID(a, b plannedMove) int { return cmp.Or(byFingerprint(a, b), cmp.Compare(a.twin, b.twin)) }

// add passes over an id that no scan gives, which no run could meet either.
func (p *plannedMoves) add(id, way string) {
	m, ok := parseID(id)
	if !ok {
		return
	}
	m.way = p.numbers[way]
	if m.way == 0 && len(p.ways) < math.MaxUint16 {
		if p.numbers == nil {
			p.numbers = map[string]uint16{}
		}
		p.ways = append(p.ways, way)
		m.way = uint16(len(p.ways))
		p.numbers[way] = m.way
	}
	p.moves = append(p.moves, m)
}

func (p *plannedMoves) sort() { slices.SortFunc(p.moves, byID) }

// way is how a message was planned to go. Twins are identical, so they go the same way.
func (p *plannedMoves) way(id string) (way string, planned bool) {
	m, ok := parseID(id)
	at, found := slices.BinarySearchFunc(p.moves, m, byFingerprint)
	if !ok || !found || p.moves[at].way == 0 {
		return "", false
	}
	return p.ways[p.moves[at].way-1], true
}

// renumber counts twins as a read does that meets no others.
func (p *plannedMoves) renumber() {
	for i := range p.moves {
		p.moves[i].twin = 1
		if i > 0 && p.moves[i-1].fingerprint == p.moves[i].fingerprint {
			p.moves[i].twin += p.moves[i-1].twin
		}
	}
}

// without returns the ids that the planned messages have once some of them have left the queue: a twin that has gone
// takes one off the number of each behind it.
func (p *plannedMoves) without(gone []string) *scan.IDSet {
	var left []plannedMove
	for _, id := range gone {
		if m, ok := parseID(id); ok {
			left = append(left, m)
		}
	}
	slices.SortFunc(left, byID)
	ids := &scan.IDSet{}
	for _, m := range p.moves {
		first, _ := slices.BinarySearchFunc(left, m, byFingerprint)
		if at, isGone := slices.BinarySearchFunc(left, m, byID); !isGone {
			m.twin -= uint32(at - first)
			ids.Add(m.id())
		}
	}
	return ids
}
