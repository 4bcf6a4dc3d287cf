package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestNoPasswordInAnyOutputOrFile(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	login := v.User(everyPermission, "monitoring")
	userinfo := login.User + ":" + login.Password
	u := newUser(t, nil)
	flags := []string{
		"--url", strings.Replace(v.AMQP(), "guest:guest", userinfo, 1), "--api",
		strings.Replace(v.API, "//", "//"+userinfo+"@", 1),
	}
	for _, step := range []struct {
		code    exitCode
		command string
	}{
		{exitDone, "context show"}, {exitDone, "context show -o json"}, {exitDone, "queues --help"},
		{exitDone, "queues"}, {exitDone, "describe dlq"}, {exitDone, "graph -o dot"}, {exitDone, "doctor"},
		{exitDone, "doctor -o json"},
		{exitDone, "peek dlq"}, {exitDone, "export dlq --file export.jsonl"}, {exitFailed, "peek absent"},
		{exitDone, "redrive dlq --dry-run"}, {exitDone, "redrive dlq --yes -o json"}, {exitDone, "drop work --yes"},
		{exitDone, "import export.jsonl --to-queue dlq --yes"}, {exitDone, "history"}, {exitDone, "history -o json"},
		{exitUsage, "redrive --no-such-flag"}, {exitUsage, "redriv"},
	} {
		u.run(step.code, append(strings.Fields(step.command), flags...)...).hides(login.Password)
	}
	files := 0
	brokertest.Must(t, filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files++
		if strings.Contains(string(text), login.Password) {
			t.Errorf("%s holds the password:\n%s", path, text)
		}
		return err
	}))
	if files < 5 {
		t.Errorf("only %d files were written; want an export, a backup and three journals", files)
	}
}
