package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// supervise follows alarms, and ends the Publisher when its channel closes or
// the broker stops confirming. The AMQP client itself would wait for ever.
func (p *Publisher) supervise(ctx context.Context, closed <-chan *amqp.Error, blocked <-chan amqp.Blocking) {
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case reason := <-closed:
			p.fail(p.explainClose(reason))
			return
		case b, ok := <-blocked:
			if !ok {
				blocked = nil
				continue
			}
			p.mu.Lock()
			p.alarm, p.progress = "", time.Now()
			if b.Active {
				p.alarm = b.Reason
			}
			p.mu.Unlock()
		case <-tick.C:
			if err := p.confirmOverdue(ctx); err != nil {
				p.fail(err)
				p.link.Cut()
			}
		}
	}
}

// confirmOverdue returns an error if the oldest publish has waited too long for its confirm. It allows a second more
// for each MiB of body, which takes time to send.
func (p *Publisher) confirmOverdue(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	waited := time.Since(p.progress)
	switch {
	case len(p.window) == 0:
	case p.alarm != "" && (ctx.Err() != nil && waited > time.Second || waited > p.alarmWait):
		return fmt.Errorf("%w (%s)", ErrBlocked, p.alarm)
	case p.alarm == "" && waited > p.link.Timeout+time.Duration(p.window[0].size>>20)*time.Second:
		return fmt.Errorf("the broker confirmed nothing within %s", p.link.Timeout)
	}
	return nil
}

func (p *Publisher) explainClose(reason *amqp.Error) error {
	switch {
	case reason == nil:
		return errors.New("the publishing connection is closed")
	case reason.Code == amqp.AccessRefused:
		return fmt.Errorf("publishing is %w: %s", broker.ErrForbidden, reason.Reason)
	case reason.Server && reason.Recover:
		return fmt.Errorf("the broker refused a publish: %s", reason.Reason)
	}
	return fmt.Errorf("lost the connection while publishing: %w", reason)
}

func (p *Publisher) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		p.failure = err
	}
	p.changed.Broadcast()
}

func (p *Publisher) awaitFailure() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.failure == nil {
		p.changed.Wait()
	}
}
