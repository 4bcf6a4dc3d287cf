package cmd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/view"
)

const (
	shortestInterval = 100 * time.Millisecond

	// restFactor keeps a broker that is slow to list its queues from doing little else.
	restFactor = 4
)

// watchQueues lists until it is interrupted, one listing at a time. Only the
// first has to succeed: after that the broker is expected back.
func (a *app) watchQueues(ctx context.Context, client *inspect.Client, o queuesOptions) error {
	w := &queueWatch{app: a, options: o, client: client}
	w.inPlace = isTerminal(a.out) && !a.wantsJSON() && !slices.Contains([]string{"", "dumb"}, os.Getenv("TERM"))
	for {
		began, pause := time.Now(), o.interval
		list, failure := inspect.Queues(ctx, client, o.QueueRequest)
		warnings := list.Warnings
		switch {
		case ctx.Err() != nil:
			return exitInterrupted
		case failure == nil:
			w.last, pause = list, max(pause, restFactor*time.Since(began))
		case w.last.Time.IsZero():
			return failure
		default:
			warnings = []string{failure.Error()}
		}
		if err := w.show(warnings, failure != nil); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return exitInterrupted
		case <-time.After(pause):
		}
	}
}

type queueWatch struct {
	*app
	options queuesOptions
	client  *inspect.Client
	inPlace bool // each listing replaces the one before it

	last   view.QueueList
	warned []string
	drawn  bool
}

func (w *queueWatch) show(warnings []string, stale bool) error {
	if w.inPlace {
		return w.redraw(warnings, stale)
	}
	if !slices.Equal(warnings, w.warned) {
		w.warnEach(warnings)
	}
	w.warned = warnings
	if stale {
		return nil
	}
	if w.wantsJSON() {
		line, err := json.Marshal(w.last)
		if err == nil {
			_, err = fmt.Fprintf(w.out, "%s\n", safe.JSON(line))
		}
		return err
	}
	_, err := fmt.Fprintf(w.out, "%s\n%s\n", w.title(), w.rows())
	return err
}

func (w *queueWatch) title() string {
	where := "vhost " + w.client.Vhost()
	if w.options.allVhosts {
		where = "all vhosts"
	}
	return safe.Line(fmt.Sprintf("%s  %s  %s", w.last.Time.Local().Format(time.TimeOnly), where,
		human.Plural(len(w.last.Queues), "queue")))
}

func (w *queueWatch) rows() string {
	if len(w.last.Queues) == 0 {
		return safe.Line(w.options.nothingFound(w.client)) + "\n"
	}
	var text strings.Builder
	_ = w.options.table(w.last).print(&text) // a Builder does not fail
	return text.String()
}

// redraw uses no alternate screen, so that the last listing stays after Ctrl-C.
func (w *queueWatch) redraw(warnings []string, stale bool) error {
	width, height := terminalSize(w.out)
	lines := []string{w.title()}
	if stale {
		lines[0] = fmt.Sprintf("✗ %s old  %s", human.Duration(time.Since(w.last.Time)), lines[0])
	}
	for _, warning := range warnings {
		cause, _, _ := strings.Cut(warning, "\n")
		lines = append(lines, "! "+safe.Line(cause))
	}
	lines = append(lines, strings.Split(strings.TrimSuffix(w.rows(), "\n"), "\n")...)
	if room := max(height-1, 2); len(lines) > room {
		lines = append(lines[:room-1],
			fmt.Sprintf("and %s more; narrow the list with a PATTERN or --dead", human.Count(len(lines)-room+1)))
	}

	var out strings.Builder
	if !w.drawn {
		out.WriteString(ansi.EraseEntireScreen)
	}
	out.WriteString(ansi.CursorHomePosition)
	for _, line := range lines {
		out.WriteString(ansi.EraseLineRight + ansi.Truncate(line, width, "…") + "\n")
	}
	w.drawn = true
	_, err := io.WriteString(w.out, out.String()+ansi.EraseScreenBelow)
	return err
}
