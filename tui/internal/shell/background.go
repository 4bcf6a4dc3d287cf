package shell

import (
	"context"
	"time"
)

// Posted is work for the update loop.
type Posted func()

// Post has the update loop call f. Only other goroutines may use it.
func (ui *Shell) Post(f func()) { ui.Send(Posted(f)) }

// Background runs slow outside the update loop and then, unless ctx has ended, done
// inside it. The program does not exit before slow returns, which may be holding messages.
func Background[T any](ctx context.Context, ui *Shell, slow func() (T, error), done func(T, error)) {
	ui.Work.Go(func() {
		result, err := slow()
		ui.Post(func() {
			if ctx.Err() == nil {
				done(result, err)
			}
		})
	})
}

// Hold must come before messages are held, and release after, so that a read cannot begin before
// one that was abandoned has given its messages back. If it has to wait, it tells notice why.
func (ui *Shell) Hold(notice func(text string)) (release func()) {
	if !ui.holding.TryLock() {
		notice("Waiting for another read to end; it may be in another tab.")
		ui.holding.Lock()
		notice("")
	}
	return ui.holding.Unlock
}

// Task is a screen's background work, of which only the newest counts.
type Task struct{ cancel context.CancelFunc }

// Restart ends the work under way, and returns the context for the next.
func (t *Task) Restart(parent context.Context) (ctx context.Context) {
	t.Close()
	ctx, t.cancel = context.WithCancel(parent)
	return ctx
}

func (t *Task) Close() {
	if t.cancel != nil {
		t.cancel()
	}
}

// Relay returns a function that passes the newest of its values to the update
// loop a few times a second, until ctx ends. It never waits, so a stalled
// terminal cannot hold up work that has messages in hand.
func Relay[T any](ctx context.Context, ui *Shell, show func(T)) func(T) {
	return RelayAfter(ctx, ui, 0, show)
}

// RelayAfter is Relay, but passes nothing on until a delay is over.
func RelayAfter[T any](ctx context.Context, ui *Shell, delay time.Duration, show func(T)) func(T) {
	newest := make(chan T, 1)
	ui.Work.Go(func() {
		Rest(ctx, delay)
		for {
			select {
			case <-ctx.Done():
				return
			case value := <-newest:
				ui.Post(func() {
					if ctx.Err() == nil {
						show(value)
					}
				})
				Rest(ctx, 100*time.Millisecond)
			}
		}
	})
	return func(value T) {
		select {
		case <-newest:
		default:
		}
		select {
		case newest <- value:
		default:
		}
	}
}

// Rest sleeps, unless ctx ends first.
func Rest(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
