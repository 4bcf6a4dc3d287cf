package tui

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// What stands for a value that the broker did not give, and for one that does not apply.
const unknown, none = "?", "–"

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
		return warning.of(view.SignedRate(r.Value) + "/s")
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

// bar shows a share of a whole. Any share but none fills a cell, and only the whole fills all.
func bar(part, whole int64, width int, shade tone) line {
	cells := int(min(part*int64(width)/max(whole, 1), int64(width)))
	if part > 0 {
		cells = max(cells, 1)
	}
	model := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithFillCharacters('━', '─'))
	model.FullColor, model.EmptyColor = lipgloss.NoColor{}, lipgloss.NoColor{} // the theme paints it
	text := model.ViewAs(float64(cells) / float64(max(width, 1)))
	full := strings.TrimRight(text, "─")
	return cat(shade.of(full), faint.of(text[len(full):]))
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

var severityTones = [...]tone{doctor.Info: accent, doctor.Warning: warning, doctor.Critical: bad}

func severityMark(s doctor.Severity) line {
	return severityTones[s].of(view.Mark(s))
}

// nodeName tells an exchange from a queue by its colour.
func nodeName(n topology.Node) line {
	if n.Kind == topology.ExchangeKind {
		return exchangeName.of(n.Label())
	}
	return strong.of(n.Name)
}
