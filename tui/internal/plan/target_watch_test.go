package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

func TestAWatchSaysWhetherMessagesWereTakenOrCameBack(t *testing.T) {
	some := opt.Some[int64]
	for want, queues := range map[string][2]followed{
		"✓ all taken by 2 consumers":      {{ready: some(0), consumers: some(2)}, {ready: some(6)}},
		"✓ nothing has come back so far":  {{ready: some(0), consumers: some(2)}, {ready: some(6)}},
		"! 2 arrived since the run began": {{ready: some(0), consumers: some(2)}, {ready: some(8)}},
		"! nothing is consuming it":       {{ready: some(24), consumers: some(0)}, {ready: some(6)}},
		"… waiting for 1 consumer":        {{ready: some(9), consumers: some(1)}, {ready: some(6)}},
		"? it does not answer":            {{}, {ready: some(6)}},
	} {
		var d draw.Document
		w := targetWatch{before: some(30), queues: queues[:]}
		w.describe(&d, &Outcome{Removed: 24})
		if got := fmt.Sprint(d); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
