// Package streamtest is a reader that speaks just enough of RabbitMQ's stream
// protocol to have an offset and a lag. Only tests import it.
package streamtest

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The protocol's commands.
const (
	subscribe      uint16 = 7
	storeOffset    uint16 = 10
	peerProperties uint16 = 17
	saslHandshake  uint16 = 18
	authenticate   uint16 = 19
	tune           uint16 = 20
	open           uint16 = 21

	response uint16 = 0x8000
)

// Options are those of a node that serves the stream protocol, on the port returned.
func Options(t testing.TB) (node.Options, int) {
	t.Helper()
	ports, err := node.FreePorts(1)
	brokertest.Must(t, err)
	return node.Options{
		Plugins: []string{"rabbitmq_stream_management"},
		Config:  []string{fmt.Sprintf("stream.listeners.tcp.1 = 127.0.0.1:%d", ports[0])},
	}, ports[0]
}

// Reader is a subscription that takes one chunk of messages and then stalls.
type Reader struct {
	net.Conn
	t            testing.TB
	stream, name string
}

// Subscribe starts a named reader at an offset, as guest. It ends with the test.
func Subscribe(t testing.TB, port int, vhost, stream, name string, offset uint64) *Reader {
	t.Helper()
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	brokertest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	brokertest.Must(t, conn.SetDeadline(time.Now().Add(brokertest.Patience)))
	r := &Reader{conn, t, stream, name}

	const login, oneProperty, byOffset, credit = "\x00guest\x00guest", int32(1), uint16(4), uint16(1)
	r.call(peerProperties, oneProperty, "connection_name", name)
	r.call(saslHandshake)
	r.call(authenticate, "PLAIN", int32(len(login)), []byte(login))
	r.await(tune)
	r.send(tune, uint32(0), uint32(0)) // no frame limit, no heartbeat
	r.call(open, vhost)
	r.call(subscribe, uint8(1), stream, byOffset, offset, credit, oneProperty, "name", name)
	return r
}

// Store saves an offset on the broker under the reader's name.
func (r *Reader) Store(offset uint64) { r.send(storeOffset, r.name, r.stream, offset) }

func (r *Reader) call(command uint16, fields ...any) {
	r.t.Helper()
	r.send(command, append([]any{uint32(command)}, fields...)...) // the command serves as the correlation id
	if code := binary.BigEndian.Uint16(r.await(command | response)[4:]); code != 1 {
		r.t.Fatalf("stream command %d failed with code %d", command, code)
	}
}

func (r *Reader) send(command uint16, fields ...any) {
	r.t.Helper()
	var frame []byte
	for _, field := range append([]any{command, uint16(1)}, fields...) {
		if text, ok := field.(string); ok {
			frame, field = binary.BigEndian.AppendUint16(frame, uint16(len(text))), []byte(text)
		}
		var err error
		frame, err = binary.Append(frame, binary.BigEndian, field)
		brokertest.Must(r.t, err)
	}
	_, err := r.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	brokertest.Must(r.t, err)
}

// await returns the fields of the next frame of a kind.
func (r *Reader) await(command uint16) []byte {
	r.t.Helper()
	for {
		var size uint32
		brokertest.Must(r.t, binary.Read(r, binary.BigEndian, &size))
		frame := make([]byte, size)
		_, err := io.ReadFull(r, frame)
		brokertest.Must(r.t, err)
		if binary.BigEndian.Uint16(frame) == command {
			return frame[4:]
		}
	}
}
