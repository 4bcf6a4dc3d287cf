//go:build unix

package plan

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
)

func TestAShellReadsAFoldedCommandAsTheSameWords(t *testing.T) {
	t.Parallel()
	words := []string{
		"redrive", "orders.dlq", "--filter", `error contains "it's $HOME \ ` + "`id`" + ` 注文サービス" && json.a  ==  1`,
		"--id", strings.Repeat("9f3c2a1b77d0,", 12), "--reason", "line\nbreak \x1b]0;'x'\\", "--key", "", "--verbatim",
	}
	var script string
	const narrowest, widest = 12, 100
	for width := narrowest; width < widest; width++ {
		rows := foldCommand(safe.Command(append([]string{"printf", `%s\0`}, words...)...), width)
		for _, row := range rows {
			if ansi.StringWidth(row) > width {
				t.Errorf("wider than %d: %s", width, row)
			}
		}
		script += strings.Join(rows, "\n") + "\n"
	}
	shell := exec.CommandContext(t.Context(), "bash")
	shell.Stdin = strings.NewReader(script)
	out, err := shell.CombinedOutput()
	got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	if err != nil || !slices.Equal(got, slices.Repeat(words, widest-narrowest)) {
		t.Errorf("%v: %q", err, got)
	}
}
