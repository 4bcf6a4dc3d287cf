package human

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Time writes an instant in the local zone, and names the zone: "2026-03-01 04:00:00 UTC" or
// "2026-03-01 05:00:00 +01:00". ParseTime reads it back as the same second, anywhere.
func Time(t time.Time) string { return withZone(t.Local(), time.DateTime) }

// ShortTime is Time without the date for the day before now, which is how ParseTime reads a time of day.
func ShortTime(t, now time.Time) string {
	if t.After(now) || now.Sub(t) >= 20*time.Hour { // The hours to spare are for whoever copies it later.
		return Time(t)
	}
	return withZone(t.Local(), time.TimeOnly)
}

// withZone gives the offset, since a name such as IST or CST stands for several zones.
func withZone(t time.Time, layout string) string {
	if _, offset := t.Zone(); offset == 0 {
		return t.Format(layout) + " UTC"
	}
	return t.Format(layout + " -07:00")
}

var zoneSuffix = regexp.MustCompile(`(:[0-9.]+) ?(Z|UTC|[+-]\d\d:?\d\d)$`)

// ParseTime reads a date, a date and a time, a time of day, or a duration that counts back from now. A time of day is
// the latest one up to now. With no zone, a time is in the zone of now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	rest, zone := strings.ToUpper(strings.TrimSpace(text)), now.Location()
	if m := zoneSuffix.FindStringSubmatch(rest); m != nil {
		offset, err := time.Parse("Z0700", strings.NewReplacer("UTC", "Z", ":", "").Replace(m[2]))
		if err == nil {
			_, seconds := offset.Zone()
			rest, zone = strings.TrimSuffix(rest, m[0])+m[1], time.FixedZone("", seconds)
		}
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(rest, "T", " ", 1), zone); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, rest); err == nil {
			year, month, day := now.In(zone).Date()
			t := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	if ago, err := ParseDuration(strings.TrimSuffix(strings.ToLower(rest), " ago")); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf(
		`%.60q is not a time such as "2026-03-01 04:00 UTC" or "04:00", or a duration ago such as "90m" or "7d"`, text)
}

var days, spacedUnit = regexp.MustCompile(`[0-9.]+d`), regexp.MustCompile(` ?([a-z]+) ?`)

// ParseDuration is time.ParseDuration with days. It also reads what Duration writes.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ReplaceAll(spacedUnit.ReplaceAllString(text, "$1"), "min", "m")
	d, err := time.ParseDuration(days.ReplaceAllStringFunc(compact, func(d string) string {
		if count, err := strconv.ParseFloat(d[:len(d)-1], 64); err == nil {
			return strconv.FormatFloat(24*count, 'f', -1, 64) + "h"
		}
		return d
	}))
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration such as "90s", "2h30m" or "7d"`, text)
	}
	return d, nil
}
