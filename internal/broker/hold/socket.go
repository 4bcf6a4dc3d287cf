package hold

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

const (
	// mostWaitingBytes is how many bytes may wait for Next before the socket is left unread.
	mostWaitingBytes = 48 << 20
	// largestFrame is the largest frame the reader takes, whatever frame_max says.
	largestFrame  = 16 << 20
	heartbeatSize = 8
)

// The first bytes of connection.tune and of its answer; channel_max and frame_max follow.
var (
	tuneFrame   = []byte{1, 0, 0, 0, 0, 0, 12, 0, 10, 0, 30}
	tuneOKFrame = []byte{1, 0, 0, 0, 0, 0, 12, 0, 10, 0, 31}
)

// cancelOK is the class and method of basic.cancel-ok.
const cancelOK = "\x00\x3c\x00\x1f"

// emptyReturn is basic.return and its header frame, with every field empty.
func emptyReturn(channel []byte) []byte {
	frame := func(kind byte, payload ...byte) []byte {
		return slices.Concat([]byte{kind}, channel, []byte{0, 0, 0, byte(len(payload))}, payload, []byte{0xce})
	}
	return slices.Concat(
		frame(methodFrame, 0, 60, 0, 50, 0, 0, 0, 0, 0),
		frame(headerFrame, 0, 60, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
}

// readSocket is the socket of a Hold. It makes up for four things in the AMQP client.
//
// The client buffers deliveries without bound, and prefetch counts messages,
// not bytes. So readSocket stops reading while too many bytes wait.
//
// The broker sends a header frame whole even when x-death has pushed it past
// frame_max, and the client then closes the connection: one such message would
// hide all behind it. So readSocket shows the client a larger frame_max than is
// agreed with the broker. That is safe because a Hold publishes nothing here.
//
// The client also closes the connection on a header table that it cannot
// decode. So readSocket gives it a table that says why, in place of that one.
//
// Each of the client's channels keeps the last message that came on it, and a read has many channels. So when a
// consumer ends, readSocket shows the client an empty returned message, which takes that place and has no listener.
type readSocket struct {
	net.Conn
	buffer   *bufio.Reader // the AMQP client's own buffer is too small for a fast read
	passing  int           // bytes of the present frame that are still in buffer
	replaced []byte        // what is left of frames that stand in for the broker's, or go ahead of its next
	frameMax atomic.Uint32 // the broker's own, once seen
	tuned    atomic.Bool
	active   atomic.Int64 // when more than a heartbeat last came in

	mu      sync.Mutex
	room    *sync.Cond
	waiting int64
	closed  bool
}

func newReadSocket(socket net.Conn) *readSocket {
	s := &readSocket{Conn: socket, buffer: bufio.NewReaderSize(socket, broker.SocketBuffer)}
	s.room = sync.NewCond(&s.mu)
	return s
}

func (s *readSocket) Read(p []byte) (int, error) {
	s.mu.Lock()
	paused := false
	for s.waiting > mostWaitingBytes && !s.closed {
		paused = true
		s.room.Wait()
	}
	s.mu.Unlock()
	if paused { // The client's heartbeat deadline may have passed during the pause.
		_ = s.SetReadDeadline(time.Now().Add(time.Minute))
	}

	n, err := s.readFrames(p)
	if n > heartbeatSize {
		s.active.Store(time.Now().UnixNano())
	}
	if !s.tuned.Load() {
		if field := frameMaxIn(p[:n], tuneFrame); field != nil {
			if agreed := binary.BigEndian.Uint32(field); agreed != 0 && agreed < largestFrame {
				s.frameMax.Store(agreed)
				binary.BigEndian.PutUint32(field, largestFrame)
			}
		}
	}
	return n, err
}

// readFrames waits for some bytes, and then adds those that are at hand.
func (s *readSocket) readFrames(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		switch {
		case len(s.replaced) > 0:
			read = copy(p[n:], s.replaced)
			s.replaced = s.replaced[read:]
		case n > 0 && !s.canReadWithoutWaiting():
			return n, nil
		case s.passing > 0:
			read, err = s.buffer.Read(p[n:min(n+s.passing, len(p))])
			s.passing -= read
		default:
			err = s.beginFrame()
		}
		n += read
	}
	return n, err
}

// canReadWithoutWaiting reports whether the next step of readFrames has no need to wait.
func (s *readSocket) canReadWithoutWaiting() bool {
	buffered := s.buffer.Buffered()
	if s.passing > 0 || buffered < frameStart {
		return s.passing > 0 && buffered > 0
	}
	start, _ := s.buffer.Peek(frameStart)
	return frameSize(start) <= buffered
}

func (s *readSocket) beginFrame() error {
	start, err := s.buffer.Peek(frameStart)
	if err != nil {
		s.passing = len(start)
		if s.passing > 0 { // Pass on a short reply from a server that is no broker, so the client can report it.
			return nil
		}
		return err
	}
	size := frameSize(start)
	if start[0] == methodFrame && s.tuned.Load() {
		s.passing = size
		method, err := s.buffer.Peek(frameStart + len(cancelOK))
		if err == nil && string(method[frameStart:]) == cancelOK {
			s.replaced = emptyReturn(method[1:3])
		}
		return err
	}
	if start[0] != headerFrame || !s.tuned.Load() {
		s.passing = size
		return nil
	}
	if size <= s.buffer.Size() {
		frame, err := s.buffer.Peek(size)
		if err != nil || headerFault(frame) == "" {
			s.passing = size
			return err
		}
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(s.buffer, frame); err != nil {
		return err
	}
	s.replaced = replaceUnreadableHeaders(frame)
	return nil
}

func (s *readSocket) Write(p []byte) (int, error) {
	if !s.tuned.Load() && frameMaxIn(p, tuneOKFrame) != nil {
		s.tuned.Store(true)
		if agreed := s.frameMax.Load(); agreed != 0 {
			p = bytes.Clone(p)
			binary.BigEndian.PutUint32(frameMaxIn(p, tuneOKFrame), agreed)
		}
	}
	return s.Conn.Write(p)
}

func frameMaxIn(frame, start []byte) []byte {
	at := len(start) + 2
	if len(frame) < at+4 || !bytes.HasPrefix(frame, start) {
		return nil
	}
	return frame[at : at+4]
}

// add changes the count of bytes that wait for Next.
func (s *readSocket) add(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > mostWaitingBytes {
		s.active.Store(time.Now().UnixNano()) // The socket was left unread, so the broker was not silent.
	}
	s.waiting += bytes
	s.room.Signal()
}

// silence is how long the broker has sent nothing but heartbeats. It is 0 while the socket is deliberately left unread.
func (s *readSocket) silence() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > mostWaitingBytes {
		return 0
	}
	return time.Since(time.Unix(0, s.active.Load()))
}

func (s *readSocket) Close() error {
	s.mu.Lock()
	s.closed = true
	s.room.Signal()
	s.mu.Unlock()
	return s.Conn.Close()
}
