//go:build linux

package chaos

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

type direction string

const (
	toBroker   direction = "upstream"
	fromBroker direction = "downstream"
)

// frameKind is an AMQP class and method, or bodyFrame.
type frameKind uint32

const (
	bodyFrame         frameKind = 1
	connectionStartOK frameKind = 10<<16 | 11
	connectionClose   frameKind = 10<<16 | 50
	connectionBlocked frameKind = 10<<16 | 60
	basicAck          frameKind = 60<<16 | 80
	txCommit          frameKind = 90<<16 | 20
	txCommitOK        frameKind = 90<<16 | 21
)

// step is something that happens on the wire to a message that is moved.
type step struct {
	name  string
	going direction
	frame frameKind
}

var (
	delivery  = step{"delivery", fromBroker, bodyFrame}
	publish   = step{"publish", toBroker, bodyFrame}
	confirm   = step{"confirm", fromBroker, basicAck}
	ack       = step{"ack", toBroker, txCommit} // acks count from their commit
	ackAnswer = step{"answer to the ack", fromBroker, txCommitOK}
	prompt    = step{name: "prompt"} // between the plan and the run; no frame marks it
)

// moment is the first time that a step is taken once a certain message has passed.
type moment struct {
	step
	message int
	passes  direction // the way it must pass
}

func (m moment) String() string {
	return fmt.Sprintf("the first %s from message %d on", m.name, m.message)
}

// wire is a toxiproxy between bolthole and the broker. It holds back the frame
// of one moment, so that a fault lands at that point of the run however slow
// the machine is.
type wire struct {
	t     *testing.T
	proxy *toxiproxy.Proxy
	at    moment

	armed     atomic.Bool
	published atomic.Int64 // bodies that were let through to the broker
	reached   event        // the moment has come
	released  event        // its frame may go on
	struck    event        // the fault is made, so bolthole may say goodbye
	blocked   event        // the broker has told bolthole of an alarm

	mu      sync.Mutex
	severed map[string]event // for the connections that are open now, by purpose
}

func newWire(t *testing.T, port int, at moment) *wire {
	w := &wire{t: t, at: at, reached: newEvent(), released: newEvent(), struck: newEvent(), blocked: newEvent()}
	w.severed = map[string]event{}
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	w.proxy = toxiproxy.NewProxy(server, "amqp", "127.0.0.1:0", fmt.Sprintf("127.0.0.1:%d", port))
	for _, going := range []direction{toBroker, fromBroker} {
		*w.add("gate", going).(*gate) = gate{w, going}
		// Adding a toxic interrupts the last one in the chain, which must not be a gate that is holding.
		w.add("noop", going)
	}
	brokertest.Must(t, w.proxy.Start())
	t.Cleanup(func() {
		w.open()
		w.proxy.Stop()
	})
	return w
}

func (w *wire) add(toxic string, going direction) toxics.Toxic {
	added, err := w.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": %q}`,
		toxic, going)))
	brokertest.Must(w.t, err)
	return added.Toxic
}

// open holds nothing back any more.
func (w *wire) open() {
	w.released.happen()
	w.struck.happen()
}

// cut closes every connection. New ones get through.
func (w *wire) cut() {
	w.proxy.Stop()
	brokertest.Must(w.t, w.proxy.Start())
}

// The purposes by which bolthole names its connections.
var purposes = []string{"read", "publish", "count"}

// sever closes the connections of one purpose. New ones get through.
func (w *wire) sever(purpose string) {
	w.severing(purpose).happen()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.severed, purpose)
}

func (w *wire) severing(purpose string) event {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.severed[purpose]; !ok {
		w.severed[purpose] = newEvent()
	}
	return w.severed[purpose]
}

// stall discards all that travels in one direction, and keeps the connections open.
func (w *wire) stall(going direction) { w.add("timeout", going) }

// watch sees each frame, and returns what it must wait for, if anything.
func (w *wire) watch(going direction, frame []byte) *event {
	kind := kindOf(frame)
	if kind == connectionBlocked {
		w.blocked.happen()
	}
	if kind == bodyFrame && going == w.at.passes && bytes.Contains(frame, marker(w.at.message)) {
		w.armed.Store(true)
	}
	switch {
	case w.armed.Load() && going == w.at.going && kind == w.at.frame && !w.released.happened():
		return &w.released
	case w.reached.happened() && going == toBroker && kind == connectionClose:
		return &w.struck
	case going == toBroker && kind == bodyFrame && bytes.Contains(frame, []byte(`{"n":`)): // not a probe
		w.published.Add(1)
	}
	return nil
}

// gate is the toxic that does the holding.
type gate struct {
	wire  *wire
	going direction
}

func (g *gate) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	var unsent []byte
	var severed event // its channel is nil until the connection has named itself
	for {
		var chunk *stream.StreamChunk
		select {
		case chunk = <-stub.Input:
		case <-severed.done:
			go drain(stub.Input)
		}
		if chunk == nil {
			return
		}
		unsent = append(unsent, chunk.Data...)
		ready := 0
		send := func() {
			if ready > 0 {
				stub.Output <- &stream.StreamChunk{Data: unsent[:ready:ready], Timestamp: chunk.Timestamp}
				unsent, ready = unsent[ready:], 0
			}
		}
		for frame := firstFrame(unsent); frame != nil; frame = firstFrame(unsent[ready:]) {
			for _, purpose := range purposes {
				if kindOf(frame) == connectionStartOK && bytes.Contains(frame, []byte("bolthole "+purpose)) {
					severed = g.wire.severing(purpose)
				}
			}
			if until := g.wire.watch(g.going, frame); until != nil {
				send()
				g.wire.reached.happen()
				<-until.done
			}
			if severed.happened() {
				go drain(stub.Input)
				return
			}
			ready += len(frame)
		}
		send()
	}
}

func drain(chunks <-chan *stream.StreamChunk) {
	for range chunks {
	}
}

// firstFrame returns the AMQP frame that data starts with, or nil if it is not all there.
func firstFrame(data []byte) []byte {
	const overhead = 8 // type, channel, size and end mark; also the length of the greeting
	if len(data) < overhead {
		return nil
	}
	size := overhead
	if !bytes.HasPrefix(data, []byte("AMQP")) {
		size += int(binary.BigEndian.Uint32(data[3:]))
	}
	if len(data) < size {
		return nil
	}
	return data[:size]
}

func kindOf(frame []byte) frameKind {
	const method, body = 1, 3
	switch frame[0] {
	case method:
		return frameKind(binary.BigEndian.Uint32(frame[7:]))
	case body:
		return bodyFrame
	}
	return 0
}
