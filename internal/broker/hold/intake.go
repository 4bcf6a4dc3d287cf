package hold

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

const (
	// intakeLimit is how many bytes may wait for Next before the socket is left unread.
	intakeLimit = 48 << 20
	// largestFrame is the largest frame the reader takes, whatever frame_max says.
	largestFrame  = 16 << 20
	heartbeatSize = 8
)

// The first bytes of connection.tune and of its answer; channel_max and frame_max follow.
var (
	tuneFrame   = []byte{1, 0, 0, 0, 0, 0, 12, 0, 10, 0, 30}
	tuneOKFrame = []byte{1, 0, 0, 0, 0, 0, 12, 0, 10, 0, 31}
)

// intake is the socket of a Hold. It makes up for three things in the AMQP client.
//
// The client buffers deliveries without bound, and prefetch counts messages,
// not bytes. So intake stops reading while too many bytes wait.
//
// The broker sends a header frame whole even when x-death has pushed it past
// frame_max, and the client then closes the connection: one such message would
// hide all behind it. So intake shows the client a larger frame_max than is
// agreed with the broker. That is safe because a Hold publishes nothing here.
//
// The client also closes the connection on a header table that it cannot
// decode. So intake gives it a table that says why, in place of that one.
type intake struct {
	net.Conn
	buffer   *bufio.Reader // the client's own is small
	passing  int           // bytes of the present frame that are still in buffer
	replaced []byte        // what is left of a frame that stands in for the broker's
	frameMax atomic.Uint32 // the broker's own, once seen
	tuned    atomic.Bool
	active   atomic.Int64 // when more than a heartbeat last came in

	mu      sync.Mutex
	room    *sync.Cond
	waiting int64
	closed  bool
}

func newIntake(socket net.Conn) *intake {
	in := &intake{Conn: socket, buffer: bufio.NewReaderSize(socket, broker.SocketBuffer)}
	in.room = sync.NewCond(&in.mu)
	return in
}

func (in *intake) Read(p []byte) (int, error) {
	in.mu.Lock()
	paused := false
	for in.waiting > intakeLimit && !in.closed {
		paused = true
		in.room.Wait()
	}
	in.mu.Unlock()
	if paused { // the heartbeat deadline ran on meanwhile
		_ = in.SetReadDeadline(time.Now().Add(time.Minute))
	}

	n, err := in.readFrames(p)
	if n > heartbeatSize {
		in.active.Store(time.Now().UnixNano())
	}
	if !in.tuned.Load() {
		if field := frameMaxIn(p[:n], tuneFrame); field != nil {
			if agreed := binary.BigEndian.Uint32(field); agreed != 0 && agreed < largestFrame {
				in.frameMax.Store(agreed)
				binary.BigEndian.PutUint32(field, largestFrame)
			}
		}
	}
	return n, err
}

// readFrames waits for some bytes, and then adds those that are at hand.
func (in *intake) readFrames(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		switch {
		case len(in.replaced) > 0:
			read = copy(p[n:], in.replaced)
			in.replaced = in.replaced[read:]
		case n > 0 && !in.atHand():
			return n, nil
		case in.passing > 0:
			read, err = in.buffer.Read(p[n:min(n+in.passing, len(p))])
			in.passing -= read
		default:
			err = in.beginFrame()
		}
		n += read
	}
	return n, err
}

// atHand reports whether the next step of readFrames has no need to wait.
func (in *intake) atHand() bool {
	buffered := in.buffer.Buffered()
	if in.passing > 0 || buffered < frameStart {
		return in.passing > 0 && buffered > 0
	}
	start, _ := in.buffer.Peek(frameStart)
	return frameSize(start) <= buffered
}

func (in *intake) beginFrame() error {
	start, err := in.buffer.Peek(frameStart)
	if err != nil {
		in.passing = len(start)
		if in.passing > 0 { // the last words of something that is no broker
			return nil
		}
		return err
	}
	size := frameSize(start)
	if start[0] != headerFrame || !in.tuned.Load() {
		in.passing = size
		return nil
	}
	if size <= in.buffer.Size() {
		frame, err := in.buffer.Peek(size)
		if err != nil || headerFault(frame) == "" {
			in.passing = size
			return err
		}
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(in.buffer, frame); err != nil {
		return err
	}
	in.replaced = readable(frame)
	return nil
}

func (in *intake) Write(p []byte) (int, error) {
	if !in.tuned.Load() && frameMaxIn(p, tuneOKFrame) != nil {
		in.tuned.Store(true)
		if agreed := in.frameMax.Load(); agreed != 0 {
			p = bytes.Clone(p)
			binary.BigEndian.PutUint32(frameMaxIn(p, tuneOKFrame), agreed)
		}
	}
	return in.Conn.Write(p)
}

func frameMaxIn(frame, start []byte) []byte {
	at := len(start) + 2
	if len(frame) < at+4 || !bytes.HasPrefix(frame, start) {
		return nil
	}
	return frame[at : at+4]
}

// add changes the count of bytes that wait for Next.
func (in *intake) add(bytes int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.waiting > intakeLimit {
		in.active.Store(time.Now().UnixNano()) // the silence was ours
	}
	in.waiting += bytes
	in.room.Signal()
}

// silence is how long the broker has sent nothing while it could have.
func (in *intake) silence() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.waiting > intakeLimit {
		return 0
	}
	return time.Since(time.Unix(0, in.active.Load()))
}

func (in *intake) Close() error {
	in.mu.Lock()
	in.closed = true
	in.room.Signal()
	in.mu.Unlock()
	return in.Conn.Close()
}
