package tui

import (
	"context"
	"time"
)

// post has the update loop call f. Only other goroutines may use it.
func (a *app) post(f func()) { a.send(posted(f)) }

// background runs slow outside the update loop and then done inside it. Run
// waits for slow, which may be holding messages, and drops done if ctx has ended.
func background[T any](ctx context.Context, a *app, slow func() (T, error), done func(T, error)) {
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
func relay[T any](ctx context.Context, a *app, show func(T)) func(T) {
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

func rest(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
