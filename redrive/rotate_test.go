package redrive_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/effect"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/redrive"
)

func TestOnlyTheRunRotates(t *testing.T) {
	bothWays(t, func(t *testing.T, do runner) {
		const count = 1500
		v := services(t, count, "a", "b")
		req := dead(t, "json.n % 100 == 99")
		req.ScanBytes, req.Rotate = 64<<10, true

		plan, err := redrive.Prepare(t.Context(), v.Client(), req)
		bt.Must(t, err)
		expected, err := plan.Forecast()
		dry := ending{t: t, plan: plan.Lines(), err: err}.says("Redrive up to", "b.dlq is more than the broker can")
		if err != nil || len(expected.Effects) > 0 || plan.Count() < 30 {
			t.Errorf("the dry run had the effects %v:\n%s", expected.Effects, dry.text())
		}

		if e := do(t, v.Client(), req).moved(30).says("the run will rotate it"); !e.Effects.Has(effect.Rotated) {
			t.Errorf("no rotation is told of:\n%s", e.text())
		}
		v.Expect("b.dlq", slices.DeleteFunc(bt.Count(0, count), func(id string) bool {
			n, _ := strconv.Atoi(id)
			return n%100 == 99
		})...)
	})
}
