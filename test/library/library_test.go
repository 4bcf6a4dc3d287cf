// Package library uses the public packages as a program in another module does.
package library

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestMain(m *testing.M) { brokertest.Main(m) }

const ours = "github.com/bolthole-dev/bolthole"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	brokertest.Must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// goInOtherModule runs the go command in a new module, which holds one file and depends on this checkout.
func goInOtherModule(t *testing.T, source string, args ...string) (dir string) {
	t.Helper()
	root, err := filepath.Abs("../..")
	brokertest.Must(t, err)
	// It starts from our requirements, so that nothing has to be fetched.
	module := strings.Replace(read(t, root+"/go.mod"), "module "+ours, "module example.com/oncall", 1) +
		"\nrequire " + ours + " v0.0.0\nreplace " + ours + " => \"" + filepath.ToSlash(root) + "\"\n"
	dir = t.TempDir()
	for name, text := range map[string]string{"go.mod": module, "go.sum": read(t, root+"/go.sum"), "main.go": source} {
		brokertest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", args, err, output)
	}
	return dir
}

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func TestTheManualsProgramsPeekAndRedrive(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.WorkAndDLQ()
	messages := brokertest.Numbered(3)
	messages[1].Headers = amqp.Table{"x-last-error": "a timeout"}
	v.Fail("", "work", messages...)
	run := func(source string) string {
		program := exec.CommandContext(t.Context(), goInOtherModule(t, source, "build", "-o", "program")+"/program",
			"dlq")
		program.Env = []string{"HOME=" + t.TempDir(), "BOLTHOLE_URL=" + v.AMQP(), "BOLTHOLE_API=" + v.API}
		output, err := program.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	blocks := goBlock.FindAllStringSubmatch(read(t, "../../docs/library.md"), -1)
	whole, peeking := blocks[0][1], blocks[1][1]

	output := run(strings.Replace(whole, "\tplan, err :=", peeking+"\tos.Exit(0)\n\tplan, err :=", 1))
	if !regexp.MustCompile(`^[0-9a-f]{12} failed in "work": "a timeout"\n$`).MatchString(output) {
		t.Errorf("the peek printed %q", output)
	}
	if output := run(whole); !strings.Contains(output, "3 to work") || !strings.Contains(output, "Moved 3 messages") {
		t.Errorf("the redrive printed %q", output)
	}
	v.Expect("work", "0", "1", "2")
	v.Expect("dlq")
}

func TestEveryReleasedNameStillCompiles(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it compiles the whole project again")
	}
	goInOtherModule(t, read(t, "testdata/released/main.go"), "build")
}
