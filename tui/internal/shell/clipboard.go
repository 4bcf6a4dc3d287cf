package shell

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
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Clipping is what a screen offers to be copied or saved.
type Clipping struct {
	What string // "the command"; "" when there is nothing
	File string // a name to suggest
	Text string
}

// ClipOf makes a clipping that is safe to paste into a shell.
func ClipOf(what, file, text string) Clipping { return Clipping{what, file, safe.Block(text)} }

// CommandLine keeps a name that starts with a hyphen from being read as a flag.
func CommandLine(words []string, names ...string) string {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	return safe.Command(append(words, names...)...)
}

// ClipboardLimit fits the 100,000 bytes of base64 after which terminals drop OSC 52 in silence.
const ClipboardLimit = 74_000

// Copy sends what a screen offers to the terminal's clipboard.
func (ui *Shell) Copy(from Clipper) {
	c := from.Clipping()
	if len(c.Text) > ClipboardLimit {
		ui.Refuse("At " + human.Bytes(len(c.Text)) + ", " + c.What +
			" is more than a terminal's clipboard takes; w saves it to a file.")
		return
	}
	sequence := ansi.SetSystemClipboard(c.Text)
	if term := ui.Getenv("TERM"); ui.Getenv("TMUX") != "" || strings.HasPrefix(term, "tmux") ||
		strings.HasPrefix(term, "screen") {
		sequence += ansi.TmuxPassthrough(sequence)
	}
	ui.Later(tea.Raw(sequence))
	if ui.Getenv("TMUX") != "" {
		// As installed, tmux passes neither form on, but sends OSC 52 for a buffer of its own.
		ui.Work.Go(func() {
			ctx, cancel := context.WithTimeout(ui.Ctx, 2*time.Second)
			defer cancel()
			load := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
			load.Stdin = strings.NewReader(c.Text)
			_ = load.Run() // the notice already offers a way round
		})
	}
	ui.Say("Copied %s. If your terminal ignores that, w saves it to a file.", c.What)
}

// Save asks for a file, and writes to it what a screen offers.
func (ui *Shell) Save(from Clipper) {
	c := from.Clipping()
	ui.Ask(&widget.Prompt{Label: "Save " + c.What + " as:", Submit: func(path string) error {
		path, err := WriteNew(path, func(w io.Writer) error {
			_, err := io.WriteString(w, c.Text)
			return err
		})
		if err == nil {
			ui.Say("Saved %s to %s", c.What, path)
		}
		return err
	}}, FileName(c.File))
}
