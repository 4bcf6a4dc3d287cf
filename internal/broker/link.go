package broker

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// errNoAnswer marks a call that outlasted the timeout.
var errNoAnswer = errors.New("the broker did not answer")

// call runs requests that wait for the broker. If they outlast the timeout
// the connection is cut, since the AMQP client has no deadline of its own.
func (l *link) call(requests func() error) error {
	watchdog := time.AfterFunc(l.timeout, l.cut)
	err := requests()
	if !watchdog.Stop() {
		return fmt.Errorf("%w within %s", errNoAnswer, l.timeout)
	}
	return err
}

// scratch runs requests on a channel of their own, which an error may close.
func (l *link) scratch(requests func(*amqp.Channel) error) error {
	return l.call(func() error {
		ch, err := l.Channel()
		if err != nil {
			return err
		}
		defer ch.Close()
		return requests(ch)
	})
}

func (l *link) cut() { _ = l.socket.Close() }

// close says goodbye if the broker still listens.
func (l *link) close() {
	watchdog := time.AfterFunc(min(l.timeout, time.Second), l.cut)
	defer watchdog.Stop()
	_ = l.Close()
	l.cut()
}

// replyCode returns the AMQP reply code in err, or 0.
func replyCode(err error) int {
	if e, ok := errors.AsType[*amqp.Error](err); ok && e != nil {
		return e.Code
	}
	return 0
}
