package spool

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

func bufferIn(t *testing.T, folder string) *Buffer {
	b := &Buffer{open: func() *store { return openStore([]string{folder}, 0) }}
	t.Cleanup(b.Close)
	return b
}

func TestABufferWithNoDiskKeepsWholeEntriesUpToItsBound(t *testing.T) {
	b, half := bufferIn(t, "/dev/null/spool"), make([]byte, 300_000)
	entries := 0
	var err error
	for ; err == nil; entries++ {
		half[0] = byte(entries)
		err = b.Add(func(w io.Writer) error {
			_, _ = w.Write(half)
			_, _ = w.Write(half)
			return nil
		})
	}
	if _, full := errors.AsType[*FullError](err); !full || !strings.Contains(err.Error(), "BOLTHOLE_STATE_DIR") {
		t.Fatal(err)
	}
	r := b.Reader()
	if want := memoryBound / (2 * len(half)); entries-1 != want || r.Size() != int64(want*2*len(half)) {
		t.Fatalf("it took %d entries, and has %d bytes", entries-1, r.Size())
	}
	for i := range 2 * (entries - 1) {
		if _, err := io.ReadFull(r, half); err != nil || half[0] != byte(i/2) {
			t.Fatalf("half %d begins with %d: %v", i, half[0], err)
		}
	}
}

func TestGroupsOnDiskComeLargestFirstWithEveryID(t *testing.T) {
	const count = 3 * mostRemembered
	pad := strings.Repeat("x", 200)
	groups := NewGroups(bufferIn(t, t.TempDir()))
	for n := range count + 3 {
		l, value := &letter.Letter{ID: strconv.Itoa(n)}, pad+strconv.Itoa(n)
		switch {
		case n%4096 == 7:
			value, l.DiedAt = "", time.Unix(int64(1e6-n), 5)
		case n >= count: // Its value came too late to be remembered.
			value = pad + strconv.Itoa(count-1)
		}
		if err := groups.Add(value, l); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for g := range groups.All {
		var ids []string
		for id := range g.IDs {
			ids = append(ids, id)
		}
		oldest := g.Oldest.UTC().Format(" 2006 05.999999999")
		got = append(got, fmt.Sprint(strings.TrimPrefix(g.Value, pad), ids, g.Count, oldest))
	}
	want := "12287[12287 12288 12289 12290] 4 0001 00;[7 4103 8199] 3 1970 01.000000005;0[0] 1 0001 00;1[1] 1 0001 00"
	if first := strings.Join(got[:4], ";"); first != want || len(got) != count-2 || groups.Err() != nil {
		t.Fatalf("%d groups, %v; the first are\n%s, want\n%s", len(got), groups.Err(), first, want)
	}
}
