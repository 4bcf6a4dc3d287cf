package letters

import (
	"slices"
	"testing"
)

func TestJSONIsShownAsItWasWritten(t *testing.T) {
	t.Parallel()
	var rows []string
	for _, l := range jsonLines([]byte(`{"b":12345678901234567890,"a":[ ],"b":{"c\":":"x,{"},"cut`)) {
		rows = append(rows, l.String())
	}
	want := []string{
		`{`, `  "b": 12345678901234567890,`, `  "a": [],`, `  "b": {`, `    "c\":": "x,{"`, `  },`, `  "cut`,
	}
	if !slices.Equal(rows, want) {
		t.Errorf("got %q", rows)
	}
}
