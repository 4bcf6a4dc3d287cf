// Package tui is bolthole's terminal UI: one screen or widget a file.
package tui

import (
	"context"
	"errors"
	"io"

	tea "charm.land/bubbletea/v2"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// Options say which broker the UI shows, and what else it offers.
type Options struct {
	Client  *broker.Client
	Context string // the context's name, or ""
	Colour  string // the context's colour, which marks production
	Force   bool   // read queues that the guard would refuse

	// Contexts are the names that Switch takes. Of its result the UI uses
	// Client, Context, Colour and Conventions.
	Contexts []string
	Switch   func(ctx context.Context, name string) (Options, error)

	// Extra are further keys that work on every screen.
	Extra []Action

	// In and Out are the terminal; nil means the process's own.
	In  io.Reader
	Out io.Writer
}

// Action is a key that the caller adds. Do runs in the background.
type Action struct {
	Key, Label string
	Do         func() (notice string, err error)
}

// Run shows the UI until the user quits or ctx ends.
func Run(ctx context.Context, opts Options) error {
	_, err := tea.NewProgram(app{opts}, tea.WithContext(ctx), tea.WithoutSignalHandler()).Run()
	if errors.Is(err, context.Canceled) {
		return ctx.Err()
	}
	return err
}

type app struct{ opts Options }

func (app) Init() tea.Cmd { return nil }

func (a app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, ok := msg.(tea.KeyPressMsg); ok {
		return a, tea.Quit
	}
	return a, nil
}

func (a app) View() tea.View { return tea.NewView("bolthole " + a.opts.Client.Address()) }
