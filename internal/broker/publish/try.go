package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
)

var errForeignUser = errors.New("its user_id is another user's")

// Try reports whether the broker would take m, without delivering it: the
// publish is checked at once, and its transaction is then rolled back. It
// returns ErrForbidden, ErrNotFound for the exchange, ErrTooLarge or ErrBlocked.
func (p *Publisher) Try(ctx context.Context, m message.Message) error {
	if err := p.fitsFrame(m); err != nil {
		return err
	}
	var reason *amqp.Error
	err := p.ask(ctx, func() error {
		ch, err := p.link.Channel()
		if err != nil {
			return err
		}
		defer ch.Close()
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		if err := ch.Tx(); err != nil {
			return err
		}
		if err = ch.Publish(m.Exchange, m.Key, false, false, m.Publishing); err == nil {
			err = ch.TxRollback()
		}
		if err != nil {
			reason = <-closed
		}
		return err
	})
	switch {
	case errors.Is(err, ErrBlocked) || ctx.Err() != nil || reason == nil:
		return err
	case reason.Code == amqp.AccessRefused:
		return fmt.Errorf("publishing is %w: %s", broker.ErrForbidden, reason.Reason)
	case reason.Code == amqp.NotFound:
		return fmt.Errorf("exchange %q was %w", m.Exchange, broker.ErrNotFound)
	case strings.Contains(reason.Reason, "user_id"):
		return errForeignUser
	case strings.Contains(reason.Reason, "message size"):
		return fmt.Errorf("%w: %s", ErrTooLarge, reason.Reason)
	}
	return p.explainClose(reason)
}

// MayActAs reports whether a message with this user_id may be published: it
// is our own, or we have the impersonator tag. The address must be a permitted one.
func (p *Publisher) MayActAs(ctx context.Context, exchange, key, user string) (bool, error) {
	allowed, known := p.users[user]
	if !known {
		err := p.Try(ctx, message.Message{Exchange: exchange, Key: key, Publishing: amqp.Publishing{UserId: user}})
		if err != nil && !errors.Is(err, errForeignUser) {
			return false, err
		}
		allowed = err == nil
		p.users[user] = allowed
	}
	return allowed, nil
}

// sizes is what is known of the broker's max_message_size, which it does not tell.
type sizes struct {
	taken   int // the largest body that passed
	refused int // the smallest that did not; 0 if none
}

// Takes returns ErrTooLarge for a message whose size would make the broker
// close the channel. The address must be a permitted one.
func (p *Publisher) Takes(ctx context.Context, m message.Message) error {
	size, known := len(m.Body), &p.sizes
	// Trying more than is needed answers for the next messages too.
	for try := min(max(2*size, 16<<10), size+1<<20); size > known.taken; try = size {
		if known.refused > 0 {
			if size >= known.refused {
				return fmt.Errorf("%w: the body exceeds the broker's max_message_size", ErrTooLarge)
			}
			try = min(try, (size+known.refused)/2)
		}
		probe := message.Message{Exchange: m.Exchange, Key: m.Key, Publishing: amqp.Publishing{Body: make([]byte, try)}}
		switch err := p.Try(ctx, probe); {
		case errors.Is(err, ErrTooLarge):
			known.refused = try
		case err != nil:
			return err
		default:
			known.taken = try
		}
	}
	return p.fitsFrame(m)
}

// ask runs requests on the publishing connection, which an alarm can block.
func (p *Publisher) ask(ctx context.Context, requests func() error) error {
	answer := make(chan error, 1)
	go func() { answer <- requests() }()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for began := time.Now(); ; {
		var err error
		select {
		case err = <-answer:
			return err
		case <-tick.C:
		}
		if alarm := p.Alarm(); alarm != "" {
			err = fmt.Errorf("%w (%s)", ErrBlocked, alarm)
		} else if time.Since(began) > p.link.Timeout {
			err = fmt.Errorf("%w within %s", broker.ErrNoAnswer, p.link.Timeout)
		} else if ctx.Err() == nil || time.Since(began) < time.Second {
			continue
		} else {
			err = ctx.Err()
		}
		p.fail(err)
		p.link.Cut()
		<-answer
		return err
	}
}
