package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

func TestAWatchSaysWhetherMessagesWereTakenOrCameBack(t *testing.T) {
	some := opt.Some[int64]
	queue := func(ready, consumers int64) view.Count {
		return view.Count{Ready: some(ready), Consumers: some(consumers)}
	}
	idle, busy := queue(3, 0), queue(0, 2)
	for want, c := range map[string]struct{ targets, sources []view.Count }{
		"✓ all taken by 2 consumers":      {[]view.Count{busy}, []view.Count{queue(6, 0)}},
		"✓ nothing has come back so far":  {[]view.Count{busy}, []view.Count{idle, idle}},
		"! 3 arrived since the run began": {[]view.Count{busy}, []view.Count{idle, idle, idle}},
		"! nothing is consuming it":       {[]view.Count{idle}, []view.Count{idle}},
		"… waiting for 1 consumer":        {[]view.Count{queue(9, 1)}, []view.Count{idle}},
		"? it does not answer":            {[]view.Count{busy}, []view.Count{idle, {}}},
		"✓ all taken by 10 consumers":     {[]view.Count{busy, busy, busy, busy, busy}, []view.Count{idle}},
		"! nothing is consuming q4":       {[]view.Count{busy, busy, busy, busy, idle}, []view.Count{idle}},
	} {
		newest := counts{}
		place := func(queues []view.Count) (places []live.Place) {
			for _, n := range queues {
				p := live.QueueAt("/", fmt.Sprint("q", len(newest)))
				places, newest[p] = append(places, p), n
			}
			return places
		}
		rows := watchList{place(c.targets), place(c.sources)}.rows()
		w := targetWatch{before: some(30), trends: make([][]int64, len(rows))}
		w.take(rows, newest, true)
		var d draw.Document
		w.describe(&d, &Outcome{Removed: 24})
		if got := fmt.Sprint(d); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
