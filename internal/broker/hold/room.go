package hold

import (
	"cmp"
	"math"
)

const (
	// guessedSize stands for the size of a message until sizeSample of them have been seen.
	guessedSize = 1 << 20
	sizeSample  = 16
	// guessedHeaders stands for the headers of the first messages, since the statistics count bodies only.
	guessedHeaders = 4 << 10
)

// Allow bounds the broker's memory that held messages may take up, with what one of a given size takes. It may be
// called from any goroutine.
func (h *Hold) Allow(bytes int64, cost func(size int64) int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.allowance, h.cost = bytes, cost
}

// Room is how many more messages of a size may be held.
func (h *Hold) Room(size int64) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	room, _ := h.room(size)
	return room
}

// room is at least 1 until a bound is reached, since the size is only an estimate.
func (h *Hold) room(size int64) (int, error) {
	count, bytes, memory := h.opts.MaxHeld-h.held, h.opts.MaxBytes-h.heldBytes, h.allowance-h.heldCost
	switch {
	case count <= 0 || bytes <= 0:
		return 0, ErrBound
	case memory <= 0:
		return 0, ErrNoMemory
	}
	return min(count, int(max(min(bytes/max(size, 1), memory/h.cost(size), math.MaxInt32), 1))), nil
}

// nextSize estimates the size of the next messages, from the last ones and from what the statistics leave for the rest.
func (h *Hold) nextSize() int64 {
	size := h.last.bytes/int64(max(h.last.count, 1)) + 1
	q := h.queue
	if left := q.ReadyBytesCount.Value - int64(h.taken); left > 0 && q.ReadyBytes.Value > 0 {
		if h.taken == 0 {
			return q.ReadyBytes.Value/left + guessedHeaders
		}
		return max(size, (q.ReadyBytes.Value-h.takenBytes)/left+1)
	} else if h.taken < sizeSample {
		return max(size, guessedSize)
	}
	return size
}

// fetchSize is how many messages the next fetch may take, at most want, or else the bound that it meets.
func (h *Hold) fetchSize(want int) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	size := h.nextSize()
	room, err := h.room(size)
	if h.opts.StepFrom > 0 {
		want = min(want, max(h.opts.StepFrom-1-h.taken, 1))
	}
	// Bodies on their way take the broker's memory too.
	sending := int(max(min(batchBytes, h.allowance/2)/size, 1))
	return min(want, room, sending, cmp.Or(h.roomInLastBatch(), batchMessages)), err
}
