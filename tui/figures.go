package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// What stands for a value that the broker did not give, and for one that does not apply.
const unknown, none = "?", "–"

func count(n int) string { return human.Count(n) }

// figure dims zeros, so that the eye finds the rest.
func figure(n opt.Opt[int64]) line {
	if !n.Known || n.Value == 0 {
		return dim.of(n.Format(human.Count))
	}
	return plain.of(human.Count(n.Value))
}

// amount is a figure with what it counts: "40 ready".
func amount(n opt.Opt[int64], what string) line { return cat(figure(n), dim.of(" "+what)) }

// several is amount for a noun that has a plural.
func several(n opt.Opt[int64], noun string) line {
	if n != opt.Some[int64](1) {
		noun += "s"
	}
	return amount(n, noun)
}

func perSecond(r opt.Opt[float64]) line {
	if text := r.Format(topology.Rate); r.Known && text != "0" {
		return plain.of(text)
	}
	return dim.of(r.Format(topology.Rate))
}

func growthOf(r opt.Opt[float64]) line {
	switch text := perSecond(r).String(); {
	case !r.Known:
		return dim.of(unknown)
	case text == "0":
		return dim.of("steady")
	case r.Value > 0:
		return warning.f("+%s/s", text)
	default:
		return good.f("%s/s", text)
	}
}

// sum adds up figures of which some may be unknown, as a new queue's are.
type sum[T int64 | float64] struct {
	value          T
	known, unknown bool
}

func (s *sum[T]) add(n opt.Opt[T]) {
	s.value, s.known, s.unknown = s.value+n.Value, s.known || n.Known, s.unknown || !n.Known
}

func (s sum[T]) draw(figure func(opt.Opt[T]) line, what string) line {
	total := figure(opt.Opt[T]{Value: s.value, Known: s.known || !s.unknown})
	if s.known && s.unknown {
		total = cat(dim.of("≥"), total)
	}
	return cat(total, dim.of(what))
}

// largestFirst orders unknown figures last.
func largestFirst[T cmp.Ordered](a, b opt.Opt[T]) int {
	if a.Known == b.Known {
		return cmp.Compare(b.Value, a.Value)
	} else if a.Known {
		return -1
	}
	return 1
}

// sparkline draws the newest samples from their least up. A change that is small beside the whole looks small.
func sparkline(samples []int64, width int) line {
	samples = samples[max(len(samples)-width, 0):]
	if len(samples) == 0 {
		return gap(width)
	}
	levels := []rune("▁▂▃▄▅▆▇")
	low, high := slices.Min(samples), slices.Max(samples)
	bars := make([]rune, len(samples))
	for i, sample := range samples {
		bars[i] = levels[(sample-low)*int64(len(levels)-1)/max(high-low, high/40, int64(len(levels)-1))]
	}
	shade := [...]tone{good, faint, warning}[1+cmp.Compare(samples[len(samples)-1], samples[0])]
	return shade.of(string(bars)).fitRight(width)
}

// bar shows a share of a whole; any share but none shows.
func bar(part, whole int64, width int, shade tone) line {
	full := int(min(part*int64(width)/max(whole, 1), int64(width)))
	if part > 0 {
		full = max(full, 1)
	}
	return cat(shade.of(strings.Repeat("━", full)), faint.of(strings.Repeat("─", max(width-full, 0))))
}

func (a *app) age(t time.Time) line {
	if t.IsZero() {
		return dim.of(unknown)
	}
	return plain.of(human.Duration(a.now().Sub(t).Truncate(time.Second)))
}

// clock writes a time in the local zone, with its date unless that is today's.
func (a *app) clock(t time.Time) string {
	now := a.now()
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// orNone is text, or a dash where there is none.
func orNone(text string) line {
	if text == "" {
		return dim.of(none)
	}
	return plain.of(text)
}

// brief is as much of a text as a row could show: a header may hold 100 KiB.
func brief(text string) string {
	const most = 400
	return text[:fitting(text[:min(len(text), 8*most)], most)]
}

// listed names the first few of many things.
func listed(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:most], ", "), count(len(names)-most))
	}
	return strings.Join(names, ", ")
}

var severityTones = [...]tone{doctor.Info: accent, doctor.Warning: warning, doctor.Critical: bad}

func severityMark(s doctor.Severity) line {
	return severityTones[s].of([...]string{doctor.Info: "i", doctor.Warning: "!", doctor.Critical: "✗"}[s])
}

func usage(format string, args ...any) error { return problem.New(problem.Usage, format, args...) }

// errorLines is the cause, then its next steps.
func errorLines(err error) (lines []line) {
	lead := bad.of("✗ ")
	for row := range strings.Lines(err.Error()) {
		lines, lead = append(lines, cat(lead, hang, plain.of(strings.TrimSpace(row)))), dim.of("  · ")
	}
	return lines
}

func caution(text string) line { return cat(warning.of("! "), hang, plain.of(text)) }
