//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/human"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// readsWithin runs each command, which must read all of "dlq", and holds it to a peak of memory.
func readsWithin(t *testing.T, v *bt.Vhost, count int, most int64, commands ...string) {
	binary := buildStatic(t)
	for _, line := range commands {
		file := filepath.Join(t.TempDir(), "export.jsonl")
		c := command(t, binary, v, strings.Fields(strings.Replace(line, "FILE", file, 1))...)
		_ = os.Remove(file)
		fmt.Printf("FIGURE %s: %s letters, %s: %s (goal: %s)\n",
			t.Name(), human.Count(count), line, c, human.Bytes(most))
		if c.peak > most {
			t.Errorf("%s took %s", line, human.Bytes(c.peak))
		}
		v.WaitDepth("dlq", count)
	}
}

// The goal: every way of showing a million letters takes at most 128 MiB.
func TestShowingAMillionLetters(t *testing.T) {
	count := sized(1_000_000)
	readsWithin(t, deadLetters(t, bt.Shared(t), "quorum", count, 1024), count, 128<<20,
		"peek dlq --group-by error -o json", "peek dlq --group-by json.n -o json", "peek dlq --limit 1000000",
		"peek dlq --limit 1000000 -o json", "export dlq", "find absent dlq")
}

// The goal: 200 bodies of 15 MiB are all shown and exported in 200 MiB.
func TestShowingLargeBodies(t *testing.T) {
	count := sized(200)
	readsWithin(t, deadLetters(t, bt.Shared(t), "quorum", count, 15<<20), count, 200<<20,
		"peek dlq --limit 200", "peek dlq --limit 200 -o json", "peek dlq --limit 200 --full", "export dlq",
		"export dlq --file FILE", "find absent dlq")
}
