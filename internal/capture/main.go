// Command capture walks through the demo on an emulated terminal, and saves
// what it saw as the README's picture. Run it from the repository's root:
//
//	go run ./internal/capture
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

const picture = "docs/demo.svg"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := capture(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "capture:", err)
		os.Exit(1)
	}
	fmt.Println("wrote", picture)
}

func capture(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "bolthole-capture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "bolthole")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/bolthole").
		CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	term, err := terminal.Open(100, 28)
	if err != nil {
		return err
	}
	defer term.Close()
	demo := exec.Command(binary, "demo", "shop")
	demo.Env = append(append(os.Environ(), terminal.Env...), "BOLTHOLE_STATE_DIR="+dir, "BOLTHOLE_THEME=dark",
		"NO_COLOR=", "LC_ALL=")
	demo.Stdin, demo.Stdout, demo.Stderr = term.TTY, term.TTY, term.TTY
	if err := demo.Start(); err != nil {
		return err
	}
	w := walk{ctx: ctx, term: term}
	w.throughTheDemo()
	if w.err == nil {
		term.Type("q")
	} else {
		_ = demo.Process.Signal(os.Interrupt)
	}
	if err := errors.Join(w.err, demo.Wait()); err != nil {
		return err
	}
	return os.WriteFile(picture, []byte(film(w.screens)), 0o644)
}

// walk keeps its first error, and does nothing after it.
type walk struct {
	ctx     context.Context
	term    *terminal.Terminal
	screens [][][]uv.Cell
	err     error
}

func (w *walk) do(keys string, expected ...string) {
	if w.err == nil {
		w.term.Type(keys)
		w.err = w.term.Await(w.ctx, expected...)
	}
}

func (w *walk) shoot(after time.Duration) {
	if w.err == nil {
		time.Sleep(after)
		w.screens = append(w.screens, w.term.Cells())
	}
}

var toType = regexp.MustCompile(`Type +(\d+) `)

// confirm types what a plan asks for, and shows the plan.
func (w *walk) confirm() {
	if count := toType.FindStringSubmatch(w.term.Screen()); count != nil {
		w.do(count[1], ": "+count[1]+"_")
	}
	w.shoot(settled)
}

const settled = 300 * time.Millisecond

func (w *walk) throughTheDemo() {
	const trends = 20 * time.Second
	w.do("", "PROBLEMS", "can delete dead letters")
	w.shoot(trends)
	w.do("F", "press enter to apply")
	w.confirm()
	w.do(terminal.Enter, "resolved")
	w.do("3", "All dead letters")
	w.do(terminal.Enter, "in common", "FIRST MESSAGE")
	w.shoot(time.Second)
	w.do("O", "now read the amounts")
	w.do("r", "press enter to redrive")
	w.confirm()
	w.do(terminal.Enter, "Moved")
	w.shoot(5 * time.Second)
}
