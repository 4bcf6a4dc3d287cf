package acceptance

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type summary struct {
	Version, Scanned, Matched, Moved, Kept int
	InDoubt                                int `json:"in_doubt"`
	Run, Backup, Restore                   string
	Warnings                               []string
}

func TestRedriveFromPlanToHistory(t *testing.T) {
	m := bt.Numbered(5)
	m[0].Body = []byte(`{"n":0,"card":"top-secret"}`)
	u, v := deadLettered(t, m...)
	even := []string{"redrive", "dlq", "--filter", "json.n % 2 == 0"}
	u.run(exitDone, append(even, "--dry-run")...).
		says("Redrive 3 of 5 messages from dlq", "3 to work (0 consumers)", "nothing was changed")
	u.run(exitDone, "history").says("No runs")

	var got summary
	u.run(exitDone, append(even, "--yes", "--reason", "fixed it", "-o", "json")...).decode(&got)
	if got.Version != 1 || got.Scanned != 5 || got.Matched != 3 || got.Moved != 3 || got.Kept != 2 ||
		got.InDoubt != 0 || len(got.Warnings) != 1 {
		t.Errorf("%+v", got)
	}
	u.run(exitDone, append(even, "--yes")...).says("Moved 0 messages")
	v.Expect("work", "0", "2", "4")
	v.Expect("dlq", "1", "3")

	u.run(exitDone, "history").says(got.Run, "fixed it")
	u.run(exitDone, "history", got.Run).
		says("redrive from dlq to origin", "json.n % 2 == 0", "moved 3", "as broker user guest")
	path := filepath.Join(u.home, "state", "runs", got.Run+".jsonl")
	journal, err := os.ReadFile(path)
	bt.Must(t, err)
	info, err := os.Stat(path)
	bt.Must(t, err)
	if text := string(journal); info.Mode().Perm() != 0o600 || !strings.HasPrefix(text, `{"version":1,`) ||
		strings.Contains(text, "top-secret") || strings.Contains(text, "guest:guest") {
		t.Errorf("the journal has mode %v and holds %s", info.Mode(), text)
	}
}

func TestAChangeIsConfirmedByTypingItsCount(t *testing.T) {
	u, v := deadLettered(t, bt.Numbered(3)...)
	answer := func(typed string, want exitCode) {
		cmd := u.command("redrive", "dlq")
		terminal, err := pty.Start(cmd)
		bt.Must(t, err)
		defer terminal.Close()
		var screen []byte
		for part := make([]byte, 4096); !strings.Contains(string(screen), "Type 3 to go ahead"); {
			n, err := terminal.Read(part)
			screen = append(screen, part[:n]...)
			if err != nil {
				t.Fatalf("%v after %s", err, screen)
			}
		}
		v.WaitDepth("dlq", 3) // nothing is held while a person thinks
		_, _ = io.WriteString(terminal, typed)
		rest, _ := io.ReadAll(terminal)
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != int(want) {
			t.Fatalf("%q gave %v:\n%s%s", typed, cmd.ProcessState, screen, rest)
		}
	}
	answer("y\n", exitRefused)
	answer("\x03", exitInterrupted)
	answer("3\n", exitDone)
	v.Expect("work", "0", "1", "2")
}

func TestDropPrintsTheCommandThatRestores(t *testing.T) {
	u, v := deadLettered(t, append(bt.Numbered(2), bt.EveryType())...)
	before := u.run(exitDone, "export", "dlq").stdout
	var got summary
	u.run(exitDone, "drop", "dlq", "--yes", "-o", "json").decode(&got)
	v.Expect("dlq")
	u.run(exitDone, append(strings.Fields(got.Restore)[1:], "--yes")...).says("Imported 3 messages")
	if after := u.run(exitDone, "export", "dlq").
		stdout; withoutDeliveryCounts(after) != withoutDeliveryCounts(before) || got.Moved != 3 {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
	u.run(exitDone, "redrive", "dlq", "--yes")
	v.Expect("work", "0", "1", "every")
}

func withoutDeliveryCounts(export string) string {
	return regexp.MustCompile(`"x-(delivery|acquired)-count":\{"int64":\d+\},`).ReplaceAllString(export, "")
}

func TestWithNoWritableFolderRedriveWarnsAndDropRefuses(t *testing.T) {
	u, v := deadLettered(t, bt.Numbered(2)...)
	u.env = append(u.env, "BOLTHOLE_STATE_DIR=/dev/null/state")
	u.run(exitRefused, "drop", "dlq", "--yes").says("no folder is writable")
	u.run(exitDone, "redrive", "dlq", "--yes").says("journal is missing", "Moved 2 messages")
	v.Expect("work", "0", "1")
}

func TestExportEditImport(t *testing.T) {
	u, v := deadLettered(t, bt.Numbered(2)...)
	v.Queue("plain")
	v.Queue("copy")
	v.Publish("", "plain", bt.EveryType())
	u.run(exitDone, "export", "plain", "--file", "every.jsonl")
	u.run(exitDone, "import", "every.jsonl", "--to-queue", "copy", "--yes")
	if got, want := bt.AsPublished(v.Expect("copy", "every")[0], "x-bolthole-key"),
		bt.AsPublished(v.Expect("plain", "every")[0]); !reflect.DeepEqual(got, want) {
		t.Errorf("imported\n%#v\nwant\n%#v", got, want)
	}

	save := func(text string) { bt.Must(t, os.WriteFile(filepath.Join(u.home, "fix.jsonl"), []byte(text), 0o600)) }
	edited := strings.Replace(u.run(exitDone, "export", "dlq").stdout, `{\"n\":1}`, "mended", 1)
	save(edited + "\n{\"version\": 1, \"bdoy\": \"\"}\n")
	u.run(exitFailed, "import", "fix.jsonl", "--yes").says("line 4", "bdoy")
	v.Expect("work")
	save("\ufeff\r\n" + strings.ReplaceAll(edited, "\n", "\r\n\r\n"))
	u.run(exitDone, "import", "fix.jsonl", "--yes").says("2 to work")
	if got := v.Expect("work", "0", "1")[1]; string(got.Body) != "mended" || got.Headers["x-death"] != nil {
		t.Errorf("%+v", got)
	}
	v.Expect("dlq", "0", "1")
}

func TestImportReadsTheManagementAPIsJSON(t *testing.T) {
	u, v := deadLettered(t, append(bt.Numbered(1), bt.EveryType())...)
	get := func(more string) {
		answer := v.Post("queues/"+v.Name+"/dlq/get",
			`{"count": 5, "ackmode": "ack_requeue_true", "encoding": "auto"`+more+`}`)
		bt.Must(t, os.WriteFile(filepath.Join(u.home, "get.json"), answer, 0o600))
		v.WaitDepth("dlq", 2)
	}
	get(`, "truncate": 3`)
	u.run(exitFailed, "import", "get.json", "--yes").says("truncated")
	get("")
	u.run(exitDone, "import", "get.json", "--yes").says("2 to work")
	for _, d := range v.Drain("work", 2) {
		if want := map[string]string{"0": `{"n":0}`, "every": string(bt.EveryType().Body)}[d.MessageId]; string(
			d.Body) != want {
			t.Errorf("%s has the body %q", d.MessageId, d.Body)
		}
	}
}

func TestARefusalAtAPromptIsOneQuestionFromTheMessages(t *testing.T) {
	u, v := deadLettered(t, bt.Numbered(3)...)
	v.Policy("dlq", rabbithole.PolicyDefinition{"delivery-limit": 0})
	u.run(exitRefused, "redrive", "dlq", "--yes").says("add --lift-limit")
	const question = "Lift the delivery limit of dlq now"
	u.converse(exitRefused, []string{"peek", "dlq"}, question, "\n")
	u.run(exitDone, "history").says("No runs")
	u.converse(exitDone, []string{"redrive", "dlq"}, question, "y\n", "Type 3 to go ahead", "3\n")
	v.Expect("work", "0", "1", "2")
	u.run(exitDone, "history").says("lift-limit")
}

// converse runs a command on a terminal. The dialogue is a phrase to wait for, then what to type, and so on.
func (u *user) converse(want exitCode, args []string, dialogue ...string) {
	u.t.Helper()
	cmd := u.command(args...)
	terminal, err := pty.Start(cmd)
	bt.Must(u.t, err)
	defer terminal.Close()
	var screen []byte
	for turn := range slices.Chunk(dialogue, 2) {
		for part := make([]byte, 4096); !strings.Contains(string(screen), turn[0]); {
			n, err := terminal.Read(part)
			screen = append(screen, part[:n]...)
			if err != nil {
				u.t.Fatalf("%v after %s", err, screen)
			}
		}
		_, err := io.WriteString(terminal, turn[1])
		bt.Must(u.t, err)
	}
	rest, _ := io.ReadAll(terminal) // a terminal ends with an error
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != int(want) {
		u.t.Fatalf("%q gave %v:\n%s%s", dialogue, err, screen, rest)
	}
}
