package redrive

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/message"
)

func TestCaveatsAreOneLineEachHoweverManyFieldsTheyName(t *testing.T) {
	all := caveats{}
	all.add([]message.Caveat{{Text: "a guess", Fields: []string{"z", "y"}}})
	for n := range 1000 {
		all.add([]message.Caveat{
			{Text: "a guess", Fields: []string{"y"}}, {Text: "many", Fields: []string{fmt.Sprintf("%03d", 999-n)}},
		})
	}
	var first []string
	for n := range mostFields {
		first = append(first, fmt.Sprintf("%03d", n))
	}
	want := []string{"y, z: a guess (1,001 messages)", strings.Join(first, ", ") + " and others: many (1,000 messages)"}
	if got := all.lines(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
