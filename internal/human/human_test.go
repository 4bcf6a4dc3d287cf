package human

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for want, got := range map[string]string{
		"999": Count(999), "1,204,000": Count(1204000), "-100,000": Count(-100000), "1 message": Plural(1, "message"),
		"0 runs": Plural(0, "run"),
		"214 B":  Bytes(214), "1.5 KiB": Bytes(1536), "256 MiB": Bytes(256 << 20),
		"250 ms": Duration(time.Second / 4), "0 s": Duration(-time.Hour), "41 min": Duration(41 * time.Minute),
		"3 d": Duration(80 * time.Hour),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
