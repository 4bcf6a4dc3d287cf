package hold

import (
	"math"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

func TestTheFirstFetchLeavesRoomForHeaders(t *testing.T) {
	for _, c := range []struct {
		body, maxBytes int64
		want           int
	}{
		{body: 10, maxBytes: 64 << 10, want: 15},
		{body: 1 << 10, maxBytes: math.MaxInt64, want: batchMessages},
	} {
		h := &Hold{
			opts:      Options{MaxHeld: math.MaxInt, MaxBytes: c.maxBytes},
			allowance: math.MaxInt64, cost: func(int64) int64 { return 1 },
		}
		h.queue.ReadyBytesCount, h.queue.ReadyBytes = opt.Some[int64](5000), opt.Some(5000*c.body)
		if got, err := h.fetchSize(5000); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}
