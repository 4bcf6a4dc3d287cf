package publish

import (
	"bufio"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

const (
	// linger is the longest that a publish waits for others to share its write.
	linger = time.Millisecond
)

// outlet is the socket of a Publisher. The AMQP client writes each publish by
// itself, and both ends pay for every write, so outlet gathers them.
type outlet struct {
	net.Conn
	gather atomic.Bool // a publish is being written

	mu     sync.Mutex
	buffer *bufio.Writer
	due    bool
}

func newOutlet(socket net.Conn) *outlet {
	return &outlet{Conn: socket, buffer: bufio.NewWriterSize(socket, broker.SocketBuffer)}
}

func (o *outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.buffer.Write(p)
	if !o.gather.Load() {
		return n, o.buffer.Flush()
	}
	if !o.due {
		o.due = true
		time.AfterFunc(linger, o.flush)
	}
	return n, err
}

func (o *outlet) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.due = false; o.buffer.Flush() != nil {
		_ = o.Close() // which the client's reader reports
	}
}
