package scan

import (
	"encoding/hex"
	"maps"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// TwinID is the id of the nth message with a fingerprint, counting from 1.
func TwinID(fingerprint string, nth int) string {
	if nth == 1 {
		return fingerprint
	}
	return fingerprint + "-" + strconv.Itoa(nth)
}

// IDSet is a set of letters' ids, small enough for a million. The zero value is empty, and so is nil.
type IDSet struct {
	firsts  census          // ids that are a bare fingerprint
	twins   map[string]bool // the others
	repeats map[string]int  // see AddRecorded
}

func bareFingerprint(id string) (f message.Fingerprint, bare bool) {
	if len(id) != hex.EncodedLen(len(f)) {
		return f, false
	}
	_, err := hex.Decode(f[:], []byte(id))
	return f, err == nil
}

// Add puts an id in the set.
func (s *IDSet) Add(id string) {
	f, bare := bareFingerprint(id)
	switch {
	case s.Has(id):
	case bare:
		s.firsts.add(f)
	case s.twins == nil:
		s.twins = map[string]bool{id: true}
	default:
		s.twins[id] = true
	}
}

// AddRecorded adds an id from a journal. A run that takes everything does not number twins, so an id that comes again
// is of the next one.
func (s *IDSet) AddRecorded(id string) {
	if _, bare := bareFingerprint(id); bare && s.Has(id) {
		if s.repeats == nil {
			s.repeats = map[string]int{}
		}
		s.repeats[id]++
		id = TwinID(id, 1+s.repeats[id])
	}
	s.Add(id)
}

// Has reports whether an id is in the set.
func (s *IDSet) Has(id string) bool {
	if s == nil {
		return false
	}
	if f, bare := bareFingerprint(id); bare {
		return s.firsts.has(f)
	}
	return s.twins[id]
}

// Len is the number of ids.
func (s *IDSet) Len() int {
	if s == nil {
		return 0
	}
	return s.firsts.total + len(s.twins)
}

// take removes an id, and reports whether it was there.
func (s *IDSet) take(id string) bool {
	if f, bare := bareFingerprint(id); bare {
		return s.firsts.remove(f)
	}
	had := s.twins[id]
	delete(s.twins, id)
	return had
}

func (s *IDSet) clone() *IDSet {
	if s == nil {
		return &IDSet{}
	}
	return &IDSet{firsts: s.firsts.clone(), twins: maps.Clone(s.twins)}
}

// Sorted lists the ids.
func (s *IDSet) Sorted() []string {
	ids := slices.Collect(maps.Keys(s.twins))
	for f := range s.firsts.each {
		ids = append(ids, f.String())
	}
	slices.Sort(ids)
	return ids
}
