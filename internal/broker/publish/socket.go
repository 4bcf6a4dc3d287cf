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

// writeBuffer is the socket of a Publisher. The AMQP client writes each publish by
// itself, and both ends pay for every write, so writeBuffer gathers them.
type writeBuffer struct {
	net.Conn
	gather atomic.Bool // a publish is being written

	mu     sync.Mutex
	buffer *bufio.Writer
	due    bool
}

func newWriteBuffer(socket net.Conn) *writeBuffer {
	return &writeBuffer{Conn: socket, buffer: bufio.NewWriterSize(socket, broker.SocketBuffer)}
}

func (o *writeBuffer) Write(p []byte) (int, error) {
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

func (o *writeBuffer) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.due = false
	if o.buffer.Flush() != nil {
		_ = o.Close() // The AMQP client's reader then reports the lost connection.
	}
}
