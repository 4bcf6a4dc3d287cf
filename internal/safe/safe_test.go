package safe

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
)

var hostile = []string{
	"plain", "", "two words", "it's", "$(id) `id` ${HOME} !!", "a;b|c&d>e", "~", "*", "=x", "-n", "line\nbreak\\n",
	"\x1b[2J\x1b]52;c;AA\a", "\u009b31m\x7f", "\u202eevil\u2028", "\xff\xfe'", "日本語",
}

func TestEscapesAreShownAsText(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2J": `\x1b[2J`, "a\nb": `a\nb`, "\u009b": `\u009b`, "\u202e": `\u202e`, "\xff": `\xff`, "日本語": "日本語",
	} {
		if got := Line(text); got != want {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
	if got := Block("a\r\n\tb\r"); got != "a\n\tb\\r" {
		t.Errorf("a block is shown as %q", got)
	}
}

func TestAShellReadsEachWordBack(t *testing.T) {
	command := Command(append([]string{"printf", `%s\0`}, hostile...)...)
	out, err := exec.CommandContext(t.Context(), "bash", "-c", command).Output()
	if err != nil || string(out) != strings.Join(hostile, "\x00")+"\x00" || Line(command) != command {
		t.Errorf("%s printed %q, %v", command, out, err)
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	for _, text := range hostile {
		doc, _ := json.Marshal(text)
		var want, got string
		_ = json.Unmarshal(doc, &want)
		if err := json.Unmarshal(JSON(doc), &got); err != nil || got != want || hasUnsafe(string(JSON(doc))) {
			t.Errorf("%q became %s", text, JSON(doc))
		}
	}
}
