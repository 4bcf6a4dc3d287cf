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

var (
	errForeignUser = errors.New("its user_id is another user's")
	errExpiration  = errors.New("its expiration is not a number")
)

// unknownUser is a user_id that no user has.
const unknownUser = "bolthole probe, to be refused"

// Address is where a message is published.
type Address struct{ Exchange, Key string }

// Check finds out whether the user can publish to this queue now, through the default exchange. If not, it returns
// ErrForbidden, or ErrBlocked without waiting for the alarm to clear.
func (p *Publisher) Check(ctx context.Context, queue string) error {
	return p.try(ctx, 0, message.Message{Key: queue})
}

// Refusals returns why the broker would refuse a publish to each address, or nil where it would not. Its probes are
// routed before they are rolled back, so the addresses must reach no exchange that stores what it routes.
func (p *Publisher) Refusals(ctx context.Context, addresses []Address) ([]error, error) {
	probes := make([]message.Message, len(addresses))
	for i, at := range addresses {
		probes[i].Exchange, probes[i].Key = at.Exchange, at.Key
	}
	switch err := p.try(ctx, p.probeWait, probes...); {
	case !refused(err):
		return make([]error, len(addresses)), err
	case len(addresses) == 1:
		return []error{err}, nil
	}
	first, err := p.Refusals(ctx, addresses[:len(addresses)/2])
	if err != nil {
		return nil, err
	}
	second, err := p.Refusals(ctx, addresses[len(addresses)/2:])
	return append(first, second...), err
}

// RefusalUnrouted is Refusals for an address that may reach an exchange which stores what it routes, even from a
// transaction that is rolled back. Its probe has a deliberate fault, which the broker finds after checking permissions
// and before routing, and logs. The fault is another user's user_id or, for a user who may impersonate, an invalid
// expiration. From 3.13 the expiration is checked before topic permissions, so keyChecked is then false.
func (p *Publisher) RefusalUnrouted(ctx context.Context, at Address) (refusal error, keyChecked bool, err error) {
	if _, known := p.users[unknownUser]; !known {
		err := p.try(ctx, p.probeWait, message.Message{Publishing: amqp.Publishing{UserId: unknownUser}})
		if err != nil && !refused(err) && !errors.Is(err, errForeignUser) {
			return nil, false, err
		}
		p.users[unknownUser] = !errors.Is(err, errForeignUser)
	}
	probe := message.Message{Exchange: at.Exchange, Key: at.Key, Publishing: amqp.Publishing{UserId: unknownUser}}
	if p.users[unknownUser] {
		probe.Publishing = amqp.Publishing{Expiration: unknownUser}
	}
	switch err := p.try(ctx, p.probeWait, probe); {
	case refused(err):
		return err, true, nil
	case errors.Is(err, errForeignUser), errors.Is(err, errExpiration):
		return nil, !p.users[unknownUser], nil
	default:
		return nil, false, err
	}
}

func refused(err error) bool {
	return errors.Is(err, broker.ErrForbidden) || errors.Is(err, broker.ErrNotFound)
}

// try reports whether the broker would take the messages, without delivering
// them: each publish is checked at once, and their transaction is then rolled back.
func (p *Publisher) try(ctx context.Context, alarmWait time.Duration, probes ...message.Message) error {
	var reason *amqp.Error
	err := p.ask(ctx, alarmWait, func() error {
		ch, err := p.link.Channel()
		if err != nil {
			return fmt.Errorf("open a channel to check a publish: %w", err)
		}
		defer ch.Close()
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		err = ch.Tx()
		for _, m := range probes {
			if err == nil {
				err = ch.Publish(m.Exchange, m.Key, false, false, m.Publishing)
			}
		}
		if err == nil {
			err = ch.TxRollback()
		}
		if err != nil {
			reason = <-closed
		}
		return err
	})
	switch {
	case errors.Is(err, ErrBlocked) || errors.Is(err, broker.ErrNoAnswer) || ctx.Err() != nil || reason == nil:
		return err
	case reason.Code == amqp.NotFound:
		return fmt.Errorf("the exchange was %w: %s", broker.ErrNotFound, reason.Reason)
	case reason.Code != amqp.PreconditionFailed:
	case strings.Contains(reason.Reason, "user_id"):
		return errForeignUser
	case strings.Contains(reason.Reason, "invalid expiration"):
		return errExpiration
	case strings.Contains(reason.Reason, "message size"):
		return fmt.Errorf("%w: %s", errTooLarge, reason.Reason)
	}
	return p.explainClose(reason)
}

// MayActAs reports whether a message with this user_id may be published: it is
// our own, or we have the impersonator tag. The probe goes to via, as in Refusals.
func (p *Publisher) MayActAs(ctx context.Context, via Address, user string) (bool, error) {
	allowed, known := p.users[user]
	if !known {
		probe := message.Message{Exchange: via.Exchange, Key: via.Key, Publishing: amqp.Publishing{UserId: user}}
		err := p.try(ctx, p.probeWait, probe)
		if err != nil && !errors.Is(err, errForeignUser) && !refused(err) {
			return false, err
		}
		allowed = err == nil
		p.users[user] = allowed
	}
	return allowed, nil
}

// Sizes is what probes have shown of the largest message that the broker takes. The broker does not announce that
// limit.
func (p *Publisher) Sizes() message.Sizes { return p.sizes }

// LearnSize finds out whether the broker takes a body of this size. Any user can ask safely: the broker checks the size
// before the permissions, and the default exchange routes an empty key nowhere.
func (p *Publisher) LearnSize(ctx context.Context, size int) error {
	known := &p.sizes
	// The first probe is larger than needed, so that its answer also covers the next messages.
	for try := min(max(2*size, 16<<10), size+1<<20); !known.Settles(size); try = size {
		if known.Refused > 0 {
			try = min(try, (size+known.Refused)/2)
		}
		probe := message.Message{Publishing: amqp.Publishing{Body: make([]byte, try)}}
		switch err := p.try(ctx, p.probeWait, probe); {
		case errors.Is(err, errTooLarge):
			known.Refused = try
		case err != nil && !refused(err):
			return err
		default:
			known.Taken = try
		}
	}
	return nil
}

// ask runs requests on the publishing connection, which an alarm can block.
func (p *Publisher) ask(ctx context.Context, alarmWait time.Duration, requests func() error) error {
	answer := make(chan error, 1)
	go func() { answer <- requests() }()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	began := time.Now()
	for unblocked := began; ; {
		select {
		case err := <-answer:
			return err
		case <-tick.C:
		}
		var err error
		alarm, stopped := p.Alarm(), ctx.Err() != nil && time.Since(began) > time.Second
		switch {
		case alarm != "" && (stopped || time.Since(began) > alarmWait):
			err = fmt.Errorf("%w (%s)", ErrBlocked, alarm)
		case alarm != "":
			unblocked = time.Now()
		case time.Since(unblocked) > p.link.Timeout:
			err = fmt.Errorf("%w within %s", broker.ErrNoAnswer, p.link.Timeout)
		case stopped && p.idle(): // Cutting a busy connection would leave its publishes in doubt.
			err = ctx.Err()
		}
		if err != nil {
			p.fail(err)
			p.link.Cut()
			<-answer
			return err
		}
	}
}

func (p *Publisher) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.window) == 0
}
