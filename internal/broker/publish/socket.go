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

	// A method's frame is this byte, a channel's number, and then a size, a class, a method and an end mark.
	methodFrame    = 1
	channelCloseOK = "\x00\x00\x00\x04\x00\x14\x00\x29\xce"
	txSelect       = "\x00\x00\x00\x04\x00\x5a\x00\x0a\xce"
	txRollback     = "\x00\x00\x00\x04\x00\x5a\x00\x1e\xce"
)

// writeBuffer is the socket of a Publisher. The AMQP client writes each publish by
// itself, and both ends pay for every write, so writeBuffer gathers them.
type writeBuffer struct {
	net.Conn
	gather atomic.Bool // a publish is being written

	mu     sync.Mutex
	buffer *bufio.Writer
	due    bool
	closed string // the number, as on the wire, of the channel that the broker has closed since the last probe began
}

func newWriteBuffer(socket net.Conn) *writeBuffer {
	return &writeBuffer{Conn: socket, buffer: bufio.NewWriterSize(socket, broker.SocketBuffer)}
}

func (o *writeBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isLateRollback(p) {
		return len(p), nil
	}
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

// isLateRollback reports whether a write is a probe's rollback on a channel that is already closed. The AMQP client
// checks that a channel is open and then writes, with no lock against its own answer to the broker's close. The broker
// would end the whole connection for that frame, and leave the publishes on their way in doubt.
func (o *writeBuffer) isLateRollback(write []byte) bool {
	if len(write) != 3+len(txRollback) || write[0] != methodFrame {
		return false
	}
	switch channel := string(write[1:3]); string(write[3:]) {
	case txSelect:
		o.closed = ""
	case channelCloseOK:
		o.closed = channel
	case txRollback:
		return o.closed == channel
	}
	return false
}

func (o *writeBuffer) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.due = false
	if o.buffer.Flush() != nil {
		_ = o.Close() // The AMQP client's reader then reports the lost connection.
	}
}
