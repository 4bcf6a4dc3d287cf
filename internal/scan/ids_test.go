package scan

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// crowded draws fingerprints that often share a bucket, or are the same.
var crowded = rapid.Custom(func(t *rapid.T) message.Fingerprint {
	few := rapid.ByteRange(0, 2)
	return message.Fingerprint{0: few.Draw(t, "first"), 2: few.Draw(t, "third"), 5: few.Draw(t, "last")}
})

func TestACensusCountsAsAMapDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c census
		want, total := map[message.Fingerprint]int{}, 0
		for _, f := range rapid.SliceOf(crowded).Draw(t, "messages") {
			if rapid.Bool().Draw(t, "add") {
				want[f], total = want[f]+1, total+1
				if got := c.add(f); got != want[f] {
					t.Fatalf("it counts %d of %s, want %d", got, f, want[f])
				}
			} else if had := want[f] > 0; c.remove(f) != had {
				t.Fatalf("it is wrong about having %s", f)
			} else if had {
				want[f], total = want[f]-1, total-1
			}
			clone := c.clone()
			clone.add(f)
		}
		if c.total != total {
			t.Fatalf("its total is %d, want %d", c.total, total)
		}
	})
}

func TestAnIDSetHoldsEachIDOnce(t *testing.T) {
	ids := rapid.Custom(func(t *rapid.T) string {
		return TwinID(crowded.Draw(t, "fingerprint").String(), rapid.IntRange(1, 3).Draw(t, "twin"))
	})
	rapid.Check(t, func(t *rapid.T) {
		set, want := &IDSet{}, map[string]bool{}
		for _, id := range rapid.SliceOf(ids).Draw(t, "added") {
			set.Add(id)
			want[id] = true
		}
		before, left := set.Len(), set.clone()
		for _, id := range rapid.SliceOf(ids).Draw(t, "taken") {
			if left.Has(id) != want[id] || left.take(id) != want[id] {
				t.Fatalf("it is wrong about having %s", id)
			}
			delete(want, id)
		}
		if got := left.Sorted(); !slices.Equal(got, slices.Sorted(maps.Keys(want))) || left.Len() != len(want) {
			t.Fatalf("it has %v, want %v", got, want)
		}
		if set.Len() != before {
			t.Fatal("taking from a clone changed the set")
		}
	})
}
