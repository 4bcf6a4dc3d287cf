package broker

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// ErrNoAnswer marks a call that outlasted the timeout.
var ErrNoAnswer = errors.New("the broker did not answer")

// Call runs requests that wait for the broker. If they outlast the timeout
// the connection is cut, since the AMQP client has no deadline of its own.
func (l *Link) Call(requests func() error) error {
	watchdog := time.AfterFunc(l.Timeout, l.Cut)
	err := requests()
	if !watchdog.Stop() {
		return fmt.Errorf("%w within %s", ErrNoAnswer, l.Timeout)
	}
	return err
}

// Scratch runs requests on a channel of their own, which an error may close.
func (l *Link) Scratch(requests func(*amqp.Channel) error) error {
	return l.Call(func() error {
		ch, err := l.Channel()
		if err != nil {
			return err
		}
		defer ch.Close()
		return requests(ch)
	})
}

// Cut closes the socket, which ends every call that is waiting on it.
func (l *Link) Cut() { _ = l.socket.Close() }

// Hangup closes the connection in order, or cuts it if the broker does not answer within a second.
func (l *Link) Hangup() {
	watchdog := time.AfterFunc(min(l.Timeout, time.Second), l.Cut)
	defer watchdog.Stop()
	_ = l.Close()
	l.Cut()
}

// ReplyCode returns the AMQP reply code in err, or 0.
func ReplyCode(err error) int {
	if e, ok := errors.AsType[*amqp.Error](err); ok && e != nil {
		return e.Code
	}
	return 0
}

// Inspect asks for a queue's ready messages and consumers.
func (l *Link) Inspect(queue string) (q amqp.Queue, err error) {
	// AMQP reads "" as the last queue declared, and the broker hangs up on a name that is not UTF-8.
	if queue == "" || len(queue) > 255 || !utf8.ValidString(queue) {
		return q, &amqp.Error{Code: amqp.NotFound, Reason: "no such queue"}
	}
	l.inspecting.Lock()
	defer l.inspecting.Unlock()
	err = l.Call(func() (err error) {
		if l.inspector == nil || l.inspector.IsClosed() {
			if l.inspector, err = l.Channel(); err != nil {
				return err
			}
		}
		q, err = DeclarePassive(l.inspector, queue)
		return err
	})
	return q, err
}

// DeclarePassive asks for a queue's counts on a channel, which an error closes.
func DeclarePassive(ch *amqp.Channel, queue string) (amqp.Queue, error) {
	return ch.QueueDeclarePassive(queue, false, false, false, false, nil)
}

// Version is the version that the node gave when the connection opened.
func (l *Link) Version() Version { return Version(message.Text(l.Properties["version"])) }

// SocketBuffer is the size of the buffers that sit between the AMQP client and a socket.
const SocketBuffer = 64 << 10

// Cluster is the name of the node's cluster or, if nobody has named that, of the node.
func (l *Link) Cluster() string { return message.Text(l.Properties["cluster_name"]) }
