package tui

import (
	"context"
	"time"
)

// posted is work for the update loop.
type posted func()

// post has the update loop call f. Only other goroutines may use it.
func (a *shell) post(f func()) { a.send(posted(f)) }

// background runs slow outside the update loop and then, unless ctx has ended, done
// inside it. The program does not exit before slow returns, which may be holding messages.
func background[T any](ctx context.Context, a *shell, slow func() (T, error), done func(T, error)) {
	a.work.Go(func() {
		result, err := slow()
		a.post(func() {
			if ctx.Err() == nil {
				done(result, err)
			}
		})
	})
}

// task is a screen's background work, of which only the newest counts.
type task struct{ cancel context.CancelFunc }

// restart ends the work under way, and returns the context for the next.
func (t *task) restart(parent context.Context) (ctx context.Context) {
	t.close()
	ctx, t.cancel = context.WithCancel(parent)
	return ctx
}

func (t *task) close() {
	if t.cancel != nil {
		t.cancel()
	}
}

// relay returns a function that passes the newest of its values to the update
// loop a few times a second, until ctx ends. It never waits, so a stalled
// terminal cannot hold up work that has messages in hand.
func relay[T any](ctx context.Context, a *shell, show func(T)) func(T) {
	newest := make(chan T, 1)
	a.work.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case value := <-newest:
				a.post(func() {
					if ctx.Err() == nil {
						show(value)
					}
				})
				rest(ctx, 100*time.Millisecond)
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

// rest sleeps, unless ctx ends first.
func rest(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
