package human

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestATimeOnScreenIsTheSameInstantInAnyZone(t *testing.T) {
	zones := rapid.Custom(func(t *rapid.T) *time.Location {
		return time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarters"))
	})
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(0, 4e9).Draw(t, "at"), 0).In(zones.Draw(t, "writer"))
		later := time.Duration(rapid.IntRange(0, 86399).Draw(t, "later")) * time.Second
		now := at.Add(later).In(zones.Draw(t, "reader"))
		for _, text := range []string{
			withZone(at, time.DateTime), withZone(at, time.TimeOnly), at.Format(time.RFC3339), ShortTime(at, now),
		} {
			if got, err := ParseTime(text, now); !got.Equal(at) {
				t.Fatalf("%s is read as %v, %v", text, got, err)
			}
		}
	})
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2026-02-27": "02-26 23:00:00", "2026-02-27 04:00": "02-27 03:00:00", "2026-02-27t04:00z": "02-27 04:00:00",
		"04:00": "03-01 03:00:00", "23:30 utc": "02-28 23:30:00", "2026-02-27 04:00:05 -0230": "02-27 06:30:05",
		"90m": "03-01 07:30:00", "1d12h": "02-27 21:00:00", "41 min ago": "03-01 08:19:00",
	} {
		if got, err := ParseTime(text, now); got.UTC().Format("01-02 15:04:05") != want {
			t.Errorf("%s is read as %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{
		"", "soon", "1500", "-2h", "0s", "2026-02-30", "25:00", "04:00 CST", "04:00 +99:99", "0001-01-01T00:00:00Z",
		"999999999d", "1 30m",
	} {
		if got, err := ParseTime(text, now); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
