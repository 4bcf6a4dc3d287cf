package guarded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/state"
)

func TestARecordThatCannotBeReadIsLeftAloneAndCountsAsNone(t *testing.T) {
	for text, fault := range map[string]string{
		`{"version":1,"reads":3,"at":"2026-01-02T03:04:05Z","spent":7,"unfinished":2}`: "",
		`{"version":2,"spent":{"by":"message"}}`:                                       "a newer bolthole reads it",
		`{"version":1,"spe`:                                                            "is damaged",
	} {
		t.Setenv(state.Env, t.TempDir())
		path := filepath.Join(state.Folders(recordFolder)[0], "q.json")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		rec := openRecord("q")
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%s became %s", text, after)
		}
		if fault == "" && (!rec.kept() || rec.before.Spent != 7 || rec.before.Unfinished != 2) ||
			fault != "" && (rec.kept() || !strings.Contains(rec.err.Error(), fault)) {
			t.Errorf("%s was read as %+v", text, rec)
		}
	}
}

func TestEveryNodeOfAClusterLeadsToOneRecord(t *testing.T) {
	name := func(cluster string, members ...string) string {
		return recordName(cluster, "/", mgmt.Queue{Name: "dlq", Members: members})
	}
	if name("rabbit@a.example", "rabbit@a", "rabbit@b") != name("rabbit@b.example", "rabbit@b", "rabbit@a") {
		t.Error("two nodes of a cluster without a name have a record each")
	}
	if name("prod", "rabbit@a", "rabbit@b") != name("prod", "rabbit@a", "rabbit@b", "rabbit@c") {
		t.Error("a new member lost the record in a cluster with a name")
	}
	if name("rabbit@a.example", "rabbit@localhost") == name("rabbit@b.example", "rabbit@localhost") {
		t.Error("two brokers share a record")
	}
}
