//go:build unix

package acceptance

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// pasteCommand runs a command line that bolthole printed.
func (u *user) pasteCommand(line string) {
	u.t.Helper()
	const sayingYes = `bolthole() { "$0" "$1" --yes "${@:2}"; }; `
	shell := exec.Command("bash", "-ec", sayingYes+line, u.command().Path)
	shell.Env, shell.Dir = u.env, u.home
	if out, err := shell.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

var printedRedrive = regexp.MustCompile(`(?m)^ *bolthole redrive .*$`)

func TestThePrintedCommandRedrivesExactlyItsCause(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	services := []string{"-a", "b's", "c", "d"}
	failEverywhere(v, services...)
	u := newUser(t, v)
	commands := func(args ...string) []string {
		return printedRedrive.FindAllString(u.run(exitDone, append([]string{"triage"}, args...)...).stdout, -1)
	}

	u.pasteCommand(commands()[0])
	// What narrowed the triage narrows its command: to two queues, and to two of the second cause's three orders.
	u.pasteCommand(commands("--filter", "json.order == 5 || json.order == 6 // a comment", "--", "-a.dlq",
		"b's.dlq")[0])
	u.run(exitDone, "triage", "-o", "markdown").says("### Runs so far", "moved 20", "moved 4")
	for i, service := range services {
		moved := 5
		if i < 2 {
			moved = 7
		}
		v.Expect(service, bt.Count(0, moved)...)
		v.Expect(service+".dlq", bt.Count(moved, 9)...)
	}

	elsewhere := bt.New(t)
	failEverywhere(elsewhere, "a")
	ticket := u.run(exitDone, "triage", "-o", "markdown", "--vhost", elsewhere.Name).says("None is recorded").stdout
	all := printedRedrive.FindAllString(ticket, -1)
	u.pasteCommand(all[slices.IndexFunc(all, func(line string) bool { return strings.Contains(line, "no error") })])
	elsewhere.Expect("a", "8")
}
