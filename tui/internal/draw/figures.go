package draw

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
const Unknown, None = "?", "–"

// Figure dims zeros, so that the eye finds the rest.
func Figure(n opt.Opt[int64]) Line {
	if !n.Known || n.Value == 0 {
		return Dim.Of(n.Format(human.Count))
	}
	return Plain.Of(human.Count(n.Value))
}

// Amount is a figure with what it counts: "40 ready".
func Amount(n opt.Opt[int64], what string) Line { return Cat(Figure(n), Dim.Of(" "+what)) }

// Several is amount for a noun that has a plural.
func Several(n opt.Opt[int64], noun string) Line {
	if n != opt.Some[int64](1) {
		noun += "s"
	}
	return Amount(n, noun)
}

// PerSecond is a rate, dimmed where it is 0 or unknown.
func PerSecond(r opt.Opt[float64]) Line {
	if text := r.Format(topology.Rate); r.Known && text != "0" {
		return Plain.Of(text)
	}
	return Dim.Of(r.Format(topology.Rate))
}

// GrowthOf is the change of a backlog: a warning where it grows, and good where it shrinks.
func GrowthOf(r opt.Opt[float64]) Line {
	switch text := PerSecond(r).String(); {
	case !r.Known:
		return Dim.Of(Unknown)
	case text == "0":
		return Dim.Of("steady")
	case r.Value > 0:
		return Warning.Of(view.SignedRate(r.Value) + "/s")
	default:
		return Good.Sprintf("%s/s", text)
	}
}

// Sum adds up figures of which some may be unknown, as a new queue's are.
type Sum[T int64 | float64] struct {
	value          T
	known, unknown bool
}

func (s *Sum[T]) Add(n opt.Opt[T]) {
	s.value, s.known, s.unknown = s.value+n.Value, s.known || n.Known, s.unknown || !n.Known
}

func (s Sum[T]) Draw(figure func(opt.Opt[T]) Line, what string) Line {
	total := figure(opt.Opt[T]{Value: s.value, Known: s.known || !s.unknown})
	if s.known && s.unknown {
		total = Cat(Dim.Of("≥"), total)
	}
	return Cat(total, Dim.Of(what))
}

// Sparkline draws the newest samples from their least up. A change that is small beside the whole looks small.
func Sparkline(samples []int64, width int) Line {
	samples = samples[max(len(samples)-width, 0):]
	if len(samples) == 0 {
		return Gap(width)
	}
	levels := []rune("▁▂▃▄▅▆▇")
	low, high := slices.Min(samples), slices.Max(samples)
	bars := make([]rune, len(samples))
	for i, sample := range samples {
		bars[i] = levels[(sample-low)*int64(len(levels)-1)/max(high-low, high/40, int64(len(levels)-1))]
	}
	shade := [...]Tone{Good, Faint, Warning}[1+cmp.Compare(samples[len(samples)-1], samples[0])]
	return shade.Of(string(bars)).FitRight(width)
}

// Bar shows a share of a whole. Any share but none fills a cell, and only the whole fills all.
func Bar(part, whole int64, width int, shade Tone) Line {
	cells := int(min(part*int64(width)/max(whole, 1), int64(width)))
	if part > 0 {
		cells = max(cells, 1)
	}
	model := progress.New(progress.WithWidth(width), progress.WithoutPercentage(),
		progress.WithFillCharacters('━', '─'))
	model.FullColor, model.EmptyColor = lipgloss.NoColor{}, lipgloss.NoColor{} // the theme paints it
	text := model.ViewAs(float64(cells) / float64(max(width, 1)))
	full := strings.TrimRight(text, "─")
	return Cat(shade.Of(full), Faint.Of(text[len(full):]))
}

// OrNone is text, or a dash where there is none.
func OrNone(text string) Line {
	if text == "" {
		return Dim.Of(None)
	}
	return Plain.Of(text)
}

// Brief is as much of a text as a row could show: a header may hold 100 KiB.
func Brief(text string) string {
	const most = 400
	return text[:fitting(text[:min(len(text), 8*most)], most)]
}

// SeverityTones give each severity its colour.
var SeverityTones = [...]Tone{doctor.Info: Accent, doctor.Warning: Warning, doctor.Critical: Bad}

// SeverityMark is a severity's sign in its colour.
func SeverityMark(s doctor.Severity) Line {
	return SeverityTones[s].Of(view.Mark(s))
}

// NodeName tells an exchange from a queue by its colour.
func NodeName(n topology.Node) Line {
	if n.Kind == topology.ExchangeKind {
		return Exchange.Of(n.Label())
	}
	return Strong.Of(n.Name)
}
