package redrive

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/scan"
)

// numbered gives messages, each known by a small number, the ids that a scan would.
func numbered(messages []int) (ids []string) {
	twins := map[int]int{}
	for _, m := range messages {
		twins[m]++
		ids = append(ids, scan.TwinID(fmt.Sprintf("%012x", m), twins[m]))
	}
	return ids
}

func TestAPlanNamesTheSameMessagesAfterSomeHaveLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		queue := rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "queue")
		var p plannedMoves
		var gone []string
		var rest []int
		var wanted []bool
		for i, id := range numbered(queue) {
			fate := rapid.SampledFrom([]string{"unselected", "planned", "gone"}).Draw(t, "fate")
			if fate != "unselected" {
				p.add(id, fmt.Sprint("way ", queue[i]))
			}
			if fate == "gone" {
				gone = append(gone, id)
			} else {
				rest, wanted = append(rest, queue[i]), append(wanted, fate == "planned")
			}
		}
		p.sort()
		ids, count := p.without(gone), 0
		for i, id := range numbered(rest) {
			if way, _ := p.way(id); ids.Has(id) != wanted[i] || wanted[i] && way != fmt.Sprint("way ", rest[i]) {
				t.Fatalf("%s: pinned is %v, want %v, by %q", id, ids.Has(id), wanted[i], way)
			} else if wanted[i] {
				count++
			}
		}
		if ids.Len() != count {
			t.Fatalf("%d are pinned, want %d", ids.Len(), count)
		}
	})
}

func TestASectionReadsItsStretchesAsOneFile(t *testing.T) {
	s := section{file: strings.NewReader("0123456789")}
	for _, stretch := range [][2]int64{{1, 3}, {3, 4}, {5, 6}, {8, 10}} {
		s.add(stretch[0], stretch[1])
	}
	if err := iotest.TestReader(io.NewSectionReader(&s, 0, s.size), []byte("123589")); err != nil {
		t.Error(err)
	}
}

func TestAPlannedMoveStaysSmall(t *testing.T) {
	if size := unsafe.Sizeof(plannedMove{}); size > 12 {
		t.Errorf("a million would take %d MB", size)
	}
}

func TestCanariesAreSharedOutAmongDestinations(t *testing.T) {
	for _, c := range []struct {
		origins string
		count   int
		want    []int
	}{
		{"aaaa", 2, nil},
		{"aaabbc", 1, []int{0, 3, 5}},
		{"aaabbc", 4, []int{0, 3, 5, 1}},
		{"abbbbb", 4, []int{0, 1, 2, 3}},
		{"ab", 9, []int{0, 1}},
	} {
		var candidates canaryCandidates
		for nth, origin := range c.origins {
			candidates.offer(canaryPick{part: &part{}, nth: nth}, []string{string(origin)}, c.count)
		}
		picks, _ := candidates.choose(c.count)
		var got []int
		for _, pick := range picks {
			got = append(got, pick.nth)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d of %s are %v, want %v", c.count, c.origins, got, c.want)
		}
	}
}
