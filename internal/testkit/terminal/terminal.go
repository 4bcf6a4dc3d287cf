// Package terminal is a pseudo-terminal with an emulated screen, on which
// tests, benchmarks and the README's capture use the UI as a person would.
package terminal

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Env describes a Terminal to the program that runs on it.
var Env = []string{"TERM=xterm-256color", "LANG=C.UTF-8"}

// Terminal is safe for concurrent use. Close or HangUp must follow Open.
type Terminal struct {
	// TTY is the program's end: its input and its output.
	TTY *os.File

	keyboard *os.File

	mu      sync.Mutex
	screen  *vt.Emulator
	output  bytes.Buffer
	written time.Time
	changed chan struct{} // closed at the next output
}

// Open makes a terminal. With a size of 0×0 it reports none, and shows 80×24.
func Open(width, height int) (*Terminal, error) {
	keyboard, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{TTY: tty, keyboard: keyboard, screen: vt.NewEmulator(80, 24), changed: make(chan struct{})}
	go func() { _, _ = io.Copy(keyboard, t.screen) }() // its answers to queries
	go func() {
		_, _ = io.Copy((*display)(t), keyboard)
		_ = t.screen.InputPipe().(io.Closer).Close()
	}()
	if width == 0 {
		return t, nil
	}
	return t, t.Resize(width, height)
}

type display Terminal

func (t *display) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = time.Now()
	t.output.Write(output)
	close(t.changed)
	t.changed = make(chan struct{})
	return t.screen.Write(output)
}

// Close hangs up, and closes TTY.
func (t *Terminal) Close() {
	_ = t.TTY.Close()
	t.HangUp()
}

// HangUp leaves TTY to the garbage collector. It is for a program in this
// process: Bubble Tea's reader can outlive its Run, and would race with Close.
func (t *Terminal) HangUp() { _ = t.keyboard.Close() }

// Resize changes the window. Only a process that the terminal controls is told.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	return pty.Setsize(t.keyboard, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Keys that have no character. Esc is in the form that cannot be taken for Alt and the next key.
const (
	Enter  = "\r"
	Esc    = "\x1b[27u"
	Down   = "\x1b[B"
	Clear  = "\x15" // ctrl+u
	Reload = "\x12" // ctrl+r
)

// Type presses keys. A program that has ended shows that on its screen, so there is no error.
func (t *Terminal) Type(keys ...string) { _, _ = t.keyboard.WriteString(strings.Join(keys, "")) }

// Screen is the text in view.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

// Cells is the screen with its colours, row by row.
func (t *Terminal) Cells() [][]uv.Cell {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := make([][]uv.Cell, t.screen.Height())
	for y := range rows {
		for x := range t.screen.Width() {
			rows[y] = append(rows[y], *t.screen.CellAt(x, y))
		}
	}
	return rows
}

// Output is every byte that the program has sent.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Written is when the newest output arrived, before the time that it took to emulate.
func (t *Terminal) Written() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

// Until waits for a screen of which a condition holds.
func (t *Terminal) Until(ctx context.Context, holds func(screen string) bool) error {
	const patience = 90 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		t.mu.Lock()
		screen, changed := t.screen.String(), t.changed
		t.mu.Unlock()
		if holds(screen) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("gave up on this screen:\n%s", screen)
		}
	}
}

// Await waits for a screen that has all the phrases, where any run of spaces counts as one.
func (t *Terminal) Await(ctx context.Context, phrases ...string) error {
	err := t.Until(ctx, func(screen string) bool {
		screen = strings.Join(strings.Fields(screen), " ")
		for _, phrase := range phrases {
			if !strings.Contains(screen, phrase) {
				return false
			}
		}
		return true
	})
	if err != nil {
		return fmt.Errorf("waiting for %q: %w", phrases, err)
	}
	return nil
}
