package view

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/triage"
)

func TestAPrintedShareClaimsNoMoreThanIsKnown(t *testing.T) {
	for want, c := range map[string]triage.Common{
		"100% have f = 7.1; 0% of the rest do":    {Value: "7.1", Share: 1, Rest: opt.Some(0.0)},
		`>99% have f = "a b"; <1% of the rest do`: {Value: "a b", Share: 0.9999, Rest: opt.Some(0.0001)},
		`at least 87% have f = "null"; at most 3% of the rest do`: {
			Value: "null", Share: 0.879, ShareIsBound: true, Rest: opt.Some(0.021), RestIsBound: true,
		},
		"90% have f = null; there is no other cause to compare": {Share: 0.9},
	} {
		c.Field = "f"
		if got := CommonLine(c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOneDeathShowsBesideThousands(t *testing.T) {
	if got := Bars([]int{1, 0, 3500, 7000}); got != "▁·▄▇" {
		t.Errorf("got %s", got)
	}
}

func TestOriginsWithoutConsumersAreNamedFirst(t *testing.T) {
	origin := func(name string, consumers opt.Opt[int64]) triage.Origin {
		return triage.Origin{Place: triage.Place{Name: name}, Consumers: consumers}
	}
	c := triage.Cause{NoOrigin: 4, Origins: []triage.Origin{
		origin("a", opt.Some[int64](2)), origin("b", opt.Some[int64](1)), origin("c", opt.Opt[int64]{}),
		origin("d", opt.Some[int64](0)),
	}}
	want := "d (no consumers); c (consumers unknown); 2 more (with consumers); unknown for 4 letters"
	if got := CauseOrigins(c, 2); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
