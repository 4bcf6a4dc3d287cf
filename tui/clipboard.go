package tui

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

// clipping is what a screen offers to be copied or saved.
type clipping struct {
	what string // "the command"; "" when there is nothing
	file string // a name to suggest
	text string
}

// clipOf is for text that is meant for a shell, where it must stay text.
func clipOf(what, file, text string) clipping { return clipping{what, file, safe.Block(text)} }

// commandLine keeps a name that starts with a hyphen from being read as a flag.
func commandLine(words []string, names ...string) string {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	return safe.Command(append(words, names...)...)
}

// clipboardLimit fits the 100,000 bytes of base64 after which terminals drop OSC 52 in silence.
const clipboardLimit = 74_000

// copy sends what a screen offers to the terminal's clipboard.
func (a *shell) copy(from clipper) {
	c := from.clipping()
	if len(c.text) > clipboardLimit {
		a.refuse("At " + human.Bytes(len(c.text)) + ", " + c.what + " is more than a terminal's clipboard takes; w saves it to a file.")
		return
	}
	sequence := ansi.SetSystemClipboard(c.text)
	if term := a.getenv("TERM"); a.getenv("TMUX") != "" || strings.HasPrefix(term, "tmux") || strings.HasPrefix(term, "screen") {
		sequence += ansi.TmuxPassthrough(sequence)
	}
	a.later(tea.Raw(sequence))
	if a.getenv("TMUX") != "" {
		// As installed, tmux passes neither form on, but sends OSC 52 for a buffer of its own.
		a.work.Go(func() {
			ctx, cancel := context.WithTimeout(a.ctx, 2*time.Second)
			defer cancel()
			load := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
			load.Stdin = strings.NewReader(c.text)
			_ = load.Run() // the notice already offers a way round
		})
	}
	a.say("Copied %s. If your terminal ignores that, w saves it to a file.", c.what)
}

// save asks for a file, and writes to it what a screen offers.
func (a *shell) save(from clipper) {
	c := from.clipping()
	a.ask(&prompt{label: "Save " + c.what + " as:", submit: func(path string) error {
		path, err := writeNew(path, func(w io.Writer) error {
			_, err := io.WriteString(w, c.text)
			return err
		})
		if err == nil {
			a.say("Saved %s to %s", c.what, path)
		}
		return err
	}}, fileName(c.file))
}
