package scan

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/guarded"
)

func TestOnlyABoundThatWasMetIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		scan, scanned int
		bound         *guarded.Bound
		want          bool
	}{
		"interrupted before the first message": {},
		"interrupted later":                    {scanned: 3},
		"interrupted short of --scan":          {scan: 5, scanned: 3},
		"at --scan":                            {scan: 5, scanned: 5, want: true},
		"holding all that it may":              {scanned: 5, bound: &guarded.Asked, want: true},
	} {
		r := &Reader{source: &Source{Name: "dlq"}, req: Request{Scan: c.scan}}
		r.depth, r.scanned, r.bound = 10, c.scanned, c.bound
		if got := r.Report(); got.AtBound != c.want || got.Complete || len(got.Warnings) > 0 != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
