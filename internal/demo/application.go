package demo

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const restartDelay = 500 * time.Millisecond

// application is one process of a system, with a connection of its own.
type application struct {
	name string
	// open gets ready on a new channel and returns the main loop. A loop that
	// fails is opened again on a new connection; one that returns nil is finished.
	open func(context.Context, *amqp.Channel) (loop func() error, err error)
}

// launch opens the application once, and then keeps it running.
func (r *Running) launch(ctx context.Context, app application) error {
	run, err := r.open(ctx, app)
	if err != nil {
		return err
	}
	r.apps.Go(func() {
		for err := run(); err != nil && pause(ctx, restartDelay) == nil; {
			if run, err = r.open(ctx, app); err == nil {
				err = run()
			}
		}
	})
	return nil
}

func (r *Running) open(ctx context.Context, app application) (run func() error, err error) {
	ch, hangUp, err := dial(ctx, r.opts, app.name)
	if err != nil {
		return nil, err
	}
	loop, err := app.open(ctx, ch)
	if err != nil {
		hangUp()
		return nil, err
	}
	return func() error {
		defer hangUp()
		return loop()
	}, nil
}

// pause waits for d, or fails when ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
