package guard_test

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/guard"
)

func TestNoReadTakesAMessagePastItsConsumersLimit(t *testing.T) {
	rebus := func(f *guard.Facts) { f.Past.Consumer = guard.ConsumerLimit{Framework: "Rebus", Returns: 5} }
	for _, version := range versions {
		if v := guard.Decide(factsOf(version, rebus, spent(4))); v.Action == guard.Refuse {
			t.Errorf("%s refuses the fifth read: %s", version, v.Reason)
		}
		v := guard.Decide(factsOf(version, rebus, spent(5)))
		if refused := v.Action == guard.Refuse && v.ForConsumer; refused == version.NackIsFree() {
			t.Errorf("%s, the sixth read: %+v", version, v)
		}
	}
}
