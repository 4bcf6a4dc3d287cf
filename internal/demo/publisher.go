package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// trafficLimit is the most that one publisher sends, so that a forgotten
	// demo cannot fill a broker.
	trafficLimit = 5000
	seed         = 5672
)

var errRefused = errors.New("the broker refused the message")

// outgoing is a message with its address.
type outgoing struct {
	exchange, key string
	mandatory     bool
	amqp.Publishing
}

// send publishes, and waits for the confirm if the channel has them on.
func (o outgoing) send(ch *amqp.Channel) error {
	confirm, err := ch.PublishWithDeferredConfirm(o.exchange, o.key, o.mandatory, false, o.Publishing)
	if err != nil {
		return err
	}
	if confirm != nil && !confirm.Wait() {
		if ch.IsClosed() {
			return amqp.ErrClosed
		}
		return errRefused
	}
	return nil
}

// jsonMessage is a persistent message that holds body, a struct or map of plain values.
func jsonMessage(exchange, key, id string, body any) outgoing {
	text, _ := json.Marshal(body)
	return outgoing{exchange: exchange, key: key, Publishing: amqp.Publishing{
		MessageId: id, ContentType: "application/json", DeliveryMode: amqp.Persistent,
		Timestamp: time.Now(), Body: text,
	}}
}

// publisher is an application that sends a burst when it starts, and then a trickle.
type publisher struct {
	name     string
	confirms bool
	burst    int
	every    time.Duration
	// message makes the nth message. dice depends on n alone, so every run sends the same.
	message func(n int, dice *rand.Rand) outgoing
}

func (p publisher) application(r *Running) application {
	sent := 0 // outlives a connection, as an outbox does
	sendNext := func(ch *amqp.Channel) error {
		m := p.message(sent, diceFor(sent))
		m.AppId = p.name
		switch err := m.send(ch); {
		case errors.Is(err, errRefused):
			r.count(p.name + " was refused")
		case err != nil:
			return err
		}
		sent++
		return nil
	}
	return application{p.name, func(ctx context.Context, ch *amqp.Channel) (func() error, error) {
		if p.confirms {
			if err := ch.Confirm(false); err != nil {
				return nil, err
			}
		}
		for sent < p.burst {
			if err := sendNext(ch); err != nil {
				return nil, err
			}
		}
		return func() error {
			for sent < trafficLimit {
				if err := pause(ctx, p.every); err != nil {
					return err
				}
				if err := sendNext(ch); err != nil {
					return err
				}
			}
			return nil
		}, nil
	}}
}

func diceFor(n int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(n))) }

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

func randomID(dice *rand.Rand, prefix string) string {
	return fmt.Sprintf("%s-%08x", prefix, dice.Uint32())
}
