package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

type clipper interface{ clipping() clipping }

func nothingToCopy(c clipper) string {
	if c.clipping().what == "" {
		return "There is nothing here to copy."
	}
	return ""
}

// clipboardLimit fits the 100,000 bytes of base64 after which terminals drop OSC 52 in silence.
const clipboardLimit = 74_000

func (a *app) copy(from clipper) {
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

func (a *app) save(from clipper) {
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

var notInFileNames = regexp.MustCompile(`^[.-]+|[^\pL\pN._-]+`)

// fileName keeps a name from the broker from choosing a folder.
func fileName(name string) string { return notInFileNames.ReplaceAllString(name, "_") }

// newPath makes a typed path absolute, and refuses one that is taken.
func newPath(path string) (string, error) {
	if path == "" {
		return "", usage("give the file a name")
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	if _, err := os.Lstat(path); err == nil {
		return "", usage("%s is already there; choose another name", path)
	}
	return filepath.Abs(path)
}

// writeNew makes a private file, never over another, and returns its full path.
func writeNew(path string, write func(io.Writer) error) (string, error) {
	path, err := newPath(path)
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	if err := errors.Join(write(f), f.Close()); err != nil {
		_ = os.Remove(path)
		return "", err
	}
	return path, nil
}
