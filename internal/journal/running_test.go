package journal

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/state"
)

func mustRead(t *testing.T, run string) Run {
	t.Helper()
	r, err := Read(run)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARunThatIsGoingIsToldFromOneThatWasKilled(t *testing.T) {
	save(t, map[string]string{"r1": versionOne, "killed": versionOne})
	if _, err := state.Touch(lockFolder, "killed.lock"); err != nil { // as a process leaves it that dies
		t.Fatal(err)
	}
	w, err := Begin(Start{Run: "going"})
	if err != nil {
		t.Fatal(err)
	}
	for run, want := range map[string]State{"r1": Unknown, "killed": Killed, "going": Running} {
		if r := mustRead(t, run); r.State != want || r.Outcome != Unfinished {
			t.Errorf("%s is %s and %s, want %s", run, r.State, r.Outcome, want)
		}
	}
	if err := w.Finish(End{Outcome: Done}); err != nil {
		t.Fatal(err)
	}
	locks, _ := os.ReadDir(state.Folders(lockFolder)[0])
	if r := mustRead(t, "going"); r.State != Ended || len(locks) != 1 {
		t.Errorf("it is %s, and has left %v", r.State, locks)
	}
}

func TestMessagesInDoubtAreNamedWithTheirQueueAndMessageID(t *testing.T) {
	save(t, nil)
	first, second := Place{"a.dlq", "shop"}, Place{"b.dlq", "mail"}
	w, err := Begin(Start{Run: "r", Sources: []Place{first, second}, KeepsIDs: true})
	if err != nil {
		t.Fatal(err)
	}
	_, _ = w.From(first), w.Sending([]string{"same", "x"}, []string{"o-1", "o-2"})
	_, _ = w.Moved([]string{"x"}), w.From(second)
	_, _ = w.Sending([]string{"y"}, []string{""}), w.Sending([]string{"z"}, []string{"o-3"})
	_ = w.Moved([]string{"z"})
	want := []Message{{"same", "o-1", "a.dlq", "shop"}, {"y", "", "b.dlq", "mail"}}
	if r := mustRead(t, "r"); !slices.Equal(r.InDoubtMessages, want) || r.Moved != 2 {
		t.Errorf("while it goes: %+v", r)
	}
	// The end is longer than the first look at the back of the file.
	end := End{Outcome: Partial, Moved: 2, InDoubtIDs: []string{"same", "y"}, Error: strings.Repeat("long ", 9000)}
	if err := w.Finish(end); err != nil {
		t.Fatal(err)
	}
	if r := mustRead(t, "r"); !slices.Equal(r.InDoubtMessages, want) || r.Error != end.Error {
		t.Errorf("after its end: %+v", r.InDoubtMessages)
	}
	text, _ := os.ReadFile(w.file.Name())
	if !strings.Contains(string(text), `{"sending":["z"],"message_ids":["o-3"]}`) {
		t.Errorf("the journal no longer says what moved: %.500s", text)
	}
}

func TestTheRestoreCommandNamesItsContextAndVhost(t *testing.T) {
	for want, start := range map[string]Start{
		"--to-queue 'a b' --context prod --vhost shop": {Source: "a b", Context: "prod", Vhost: "shop"},
		"--to-queue dlq --vhost shop": {Source: "dlq", Vhost: "shop",
			Flags: []string{"--vhost", "shop"}},
		"--restore": {Source: "2 queues", Sources: make([]Place, 2)},
	} {
		if got := start.restoreAnywhere("f"); got != "bolthole import f "+want {
			t.Errorf("it is %s, want %s", got, want)
		}
	}
}
