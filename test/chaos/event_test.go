//go:build linux

package chaos

import (
	"sync"
	"time"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// event happens once.
type event struct {
	done   chan struct{}
	happen func()
}

func newEvent() event {
	done := make(chan struct{})
	return event{done, sync.OnceFunc(func() { close(done) })}
}

func (e event) happened() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// await reports whether an event happens before a test's patience ends.
func await(e event) bool { return awaitEither(e, e) }

func awaitEither(one, other event) bool {
	select {
	case <-one.done:
	case <-other.done:
	case <-time.After(brokertest.Patience):
		return false
	}
	return true
}
