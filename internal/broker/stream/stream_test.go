package stream_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/stream"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// streamOffsets reads stream "s", whose messages are numbered by their offsets.
func streamOffsets(t *testing.T, v *brokertest.Vhost, from string, during func(offset int64) bool) []int64 {
	t.Helper()
	start, err := stream.ParseStart(from)
	brokertest.Must(t, err)
	var offsets []int64
	brokertest.Must(t, stream.Read(t.Context(), v.Client(), "s",
		start, func(m message.Message, offset int64) (bool, error) {
			if _, kept := m.Headers["x-stream-offset"]; kept || m.MessageId != strconv.FormatInt(offset, 10) {
				t.Errorf("offset %d has id %q and headers %v", offset, m.MessageId, m.Headers)
			}
			offsets = append(offsets, offset)
			return during == nil || during(offset), nil
		}))
	return offsets
}

func requireOffsets(t *testing.T, what string, got []int64, from, to int64) {
	t.Helper()
	var want []int64
	for offset := from; offset < to; offset++ {
		want = append(want, offset)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: read %d messages, beginning %v; want offsets %d up to %d", what, len(got),
			got[:min(len(got), 5)], from, to)
	}
}

func TestReadStreamFromEachKindOfStart(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	requireOffsets(t, "empty", streamOffsets(t, v, "first", nil), 0, 0)

	const count = 3000
	v.Publish("", "s", brokertest.Numbered(count)...)
	for from, first := range map[string]int64{
		"first": 0, "last": count - 1, "2990": 2990, "3000": count, "99999": count,
		"1h": 0, "7d": 0, "1960-01-01": 0, time.Now().Add(time.Hour).Format(time.RFC3339): count,
	} {
		requireOffsets(t, from, streamOffsets(t, v, from, nil), first, count)
	}
	requireOffsets(t, "stopped", streamOffsets(t, v, "10", func(offset int64) bool { return offset < 14 }), 10, 15)
}

func TestReadStreamFromATimeSkipsOlderMessages(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	messages := brokertest.Numbered(10)
	v.Publish("", "s", messages[:6]...)
	boundary := time.Now().Truncate(time.Second).Add(time.Second)
	brokertest.Eventually(t, "the next second begins", func() bool { return time.Now().After(boundary) })
	v.Publish("", "s", messages[6:]...)
	requireOffsets(t, "since", streamOffsets(t, v, boundary.Format(time.RFC3339), nil), 6, 10)
}

func TestReadStreamEndsWhereTheStreamEndedWhenItBegan(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	messages := brokertest.Numbered(60)
	v.Publish("", "s", messages[:30]...)
	got := streamOffsets(t, v, "first", func(offset int64) bool {
		v.Publish("", "s", messages[30+offset])
		return true
	})
	requireOffsets(t, "growing", got, 0, 30)
}

func TestReadStreamOfLargeMessages(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	messages := brokertest.Numbered(40)
	messages[20].Body = make([]byte, 12<<20) // narrows the window midway
	v.Publish("", "s", messages...)
	requireOffsets(t, "mixed sizes", streamOffsets(t, v, "first", nil), 0, 40)
}

func TestReadStreamReportsWhatStoppedIt(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("s", brokertest.Type("stream"))
	v.Publish("", "s", brokertest.Numbered(3000)...)
	read := func(ctx context.Context, queue string, each func() error) error {
		return stream.Read(ctx, v.Client(), queue, stream.Start{},
			func(message.Message, int64) (bool, error) { return true, each() })
	}
	mine := errors.New("mine")
	if err := read(t.Context(), "s", func() error { return mine }); !errors.Is(err, mine) {
		t.Errorf("a failing callback: %v", err)
	}
	if err := read(t.Context(), "missing", nil); !errors.Is(err, broker.ErrNotFound) {
		t.Errorf("a missing stream: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := read(ctx, "s", func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}

	v.Queue("classic")
	v.Publish("", "classic", amqp.Publishing{})
	if err := read(t.Context(), "classic", nil); err == nil {
		t.Error("a classic queue was read as a stream")
	}
	v.WaitDepth("classic", 1)

	deleted := false
	if err := read(t.Context(), "s", func() (err error) {
		if !deleted {
			deleted = true
			_, err = v.Ch.QueueDelete("s", false, false, false)
		}
		return err
	}); err == nil {
		t.Error("a read of a stream that was deleted midway passed for complete")
	}
}

func TestParseStreamStartRefusesNonsense(t *testing.T) {
	for _, s := range []string{
		"next", "-1", "-5m", "0s", "d", "-3d", "1.5", "yesterday", "2026-13-01", "99999999999999999999",
	} {
		if _, err := stream.ParseStart(s); problem.KindOf(err) != problem.Usage {
			t.Errorf("%q: %v", s, err)
		}
	}
}
