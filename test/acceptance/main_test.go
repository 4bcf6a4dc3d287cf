// Package acceptance runs bolthole as its users do: as a process, against a real broker.
package acceptance

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/cmd"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// asBinary makes the test binary behave as bolthole, so that tests run real processes.
const asBinary = "BOLTHOLE_TEST_AS_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		os.Exit(cmd.Main())
	}
	brokertest.Main(m)
}

// exitCode has the values that docs/scripting.md promises.
type exitCode int

const (
	exitDone        exitCode = 0
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitPartial     exitCode = 3
	exitRefused     exitCode = 4
	exitFindings    exitCode = 5
	exitInterrupted exitCode = 130
)

// user runs bolthole with a home and a state folder of its own.
type user struct {
	t    *testing.T
	home string
	env  []string
}

// newUser returns a user whose environment names v, if that is not nil.
func newUser(t *testing.T, v *brokertest.Vhost) *user {
	home := t.TempDir()
	u := &user{t: t, home: home, env: []string{
		asBinary + "=1", "GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH"),
		"HOME=" + home, "BOLTHOLE_STATE_DIR=" + home + "/state",
	}}
	if v != nil {
		u.env = append(u.env, "BOLTHOLE_URL="+v.AMQP(), "BOLTHOLE_API="+v.API)
	}
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	brokertest.Must(u.t, err)
	cmd := exec.CommandContext(u.t.Context(), self, args...)
	cmd.Env, cmd.Dir = slices.Clone(u.env), u.home
	return cmd
}

type outcome struct {
	t              *testing.T
	stdout, stderr string
}

// run runs bolthole and requires an exit code.
func (u *user) run(want exitCode, args ...string) outcome {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != int(want) {
		u.t.Fatalf("bolthole %q: %v, want exit code %d\n%s%s", args, err, want, &stdout, &stderr)
	}
	return outcome{u.t, stdout.String(), stderr.String()}
}

// says requires each phrase on stdout or stderr.
func (o outcome) says(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout+o.stderr, phrase) {
			o.t.Errorf("the output lacks %q:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), into); err != nil {
		o.t.Fatalf("%v in:\n%s", err, o.stdout)
	}
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	u := newUser(t, nil)
	u.run(exitUsage, "--no-such-flag").says("unknown flag", "bolthole --help")
	u.run(exitUsage, "-o", "yaml").says(`no output format "yaml"`)
}
