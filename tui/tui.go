// Package tui is bolthole's terminal UI. It holds the tabs, the frame and the table of
// keys; the screens, and what they are made of, are in the packages below it.
package tui

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// Options say which broker the UI shows, and what else it offers.
type Options struct {
	Client *inspect.Client

	// Each of these is by default that of the context which the client came from.
	Context     string // the context's name
	Colour      string // the context's colour, which marks production
	Conventions []framework.Convention

	Force bool // read queues that the guard would refuse
	// Reading gives the Schemas and Redact of every read, in every context. Its other fields are not used.
	Reading inspect.Request

	// Contexts are the names that Switch takes. Of its result the UI uses
	// Client, Context, Colour and Conventions.
	Contexts []string
	Switch   func(ctx context.Context, name string) (Options, error)

	// Extra are further keys that work on every screen.
	Extra []Action

	// In, Out and Env are the terminal; nil means the process's own.
	In  io.Reader
	Out io.Writer
	Env []string
}

// Action is a key that the caller adds. Do runs in the background. The label is on every screen until Do has succeeded,
// and in the help for good.
type Action struct {
	Key, Label string
	Do         func() (notice string, err error)
}

// Run shows the UI until the user quits or ctx ends. Before it returns, a run
// under way is settled, and what each run did is printed. If the broker cannot
// be reached at the start, it returns why.
func Run(ctx context.Context, opts Options) error {
	if opts.In == nil {
		opts.In = os.Stdin
	}
	if opts.Out == nil {
		opts.Out = os.Stdout
	}
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	profile := colorprofile.Detect(opts.Out, opts.Env)
	a := newApp(work, opts, profile)
	width, _ := strconv.Atoi(a.Getenv("COLUMNS"))
	height, _ := strconv.Atoi(a.Getenv("LINES"))
	program := tea.NewProgram(a, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithInput(opts.In),
		tea.WithOutput(opts.Out),
		tea.WithEnvironment(opts.Env), tea.WithColorProfile(profile), tea.WithWindowSize(width, height),
		tea.WithFPS(120))
	a.Send = program.Send
	a.startPolling(true)

	_, err := program.Run()
	stop()
	a.Work.Wait()
	fmt.Fprint(opts.Out, a.ExitSummary.String())
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case a.fatal != nil:
		return a.fatal
	}
	return err
}

func newApp(ctx context.Context, opts Options, profile colorprofile.Profile) *app {
	a := &app{Shell: &shell.Shell{Ctx: ctx, Env: opts.Env, Now: time.Now}, opts: opts, actions: actionTable(opts.Extra)}
	a.used = map[string]bool{}
	a.theme = draw.NewTheme(a.Getenv, profile)
	a.useContext(opts)
	a.Base.Force = opts.Force
	a.show(opts.Client)
	return a
}
