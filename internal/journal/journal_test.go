package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/state"
)

// Journals of format version 1 must open in every later release. This one's run was killed mid-line.
const versionOne = `{"version":1,"start":{"run":"r1","action":"drop","started":"2026-01-02T03:04:05Z","user":"ops","source":"dlq","reason":"why"}}
{"sending":["a","twin","twin","b"]}
{"backup":"/backups/r1.jsonl"}
{"moved":["a","twin"]}
{"stayed":["b"]}
{"sending":["c"]}
{"sending":["never-se`

func save(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	t.Setenv(state.Env, dir)
	if err := os.Mkdir(filepath.Join(dir, folder), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, folder, name+extension), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAKilledRunNamesItsMessagesInDoubt(t *testing.T) {
	save(t, map[string]string{"r1": versionOne})
	r, err := Read("r1")
	if err != nil || r.Outcome != Unfinished || r.Moved != 2 || !slices.Equal(r.InDoubtIDs, []string{"c", "twin"}) ||
		r.Backup != "/backups/r1.jsonl" || r.User != "ops" || r.Scanned != nil {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAnUnreadableJournalHidesNoOther(t *testing.T) {
	save(t, map[string]string{"r1": versionOne, "junk": "junk", "newer": `{"version":2}`})
	w, err := Begin(Start{Run: "r2"})
	if err != nil || w.Sending([]string{"a"}, nil) != nil || w.Finish(End{Outcome: Done, Moved: 1}) != nil {
		t.Fatal("the journal could not be written:", err)
	}
	runs, err := List()
	if len(runs) != 2 || runs[1].Outcome != Done || runs[1].InDoubt != 0 ||
		err == nil || !strings.Contains(err.Error(), "not a journal") ||
		!strings.Contains(err.Error(), "newer bolthole") {
		t.Errorf("%+v, %v", runs, err)
	}
}
