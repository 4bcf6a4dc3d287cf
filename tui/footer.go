package tui

import (
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// footer names the keys that matter most here, as many as fit. Bubbles' help would
// hide a disabled key that should stay, greyed, and cut off the keys that are pinned to the right.
func (a *app) footer(width int) draw.Line {
	var hints []draw.Line
	var left, right draw.Line
	said := map[string]bool{"": true}
	for _, act := range a.available() {
		label := act.labelOn(a.Top())
		hint, repeated := draw.KeyHint(keyName(act.keys[0]), label), said[label]
		said[label] = true
		switch disabled := act.whyNot(a) != ""; {
		case repeated, disabled && !act.evenDisabled:
		case act.pinned:
			right = draw.Join(draw.Gap(2), right, hint)
		case disabled:
			hints = append(hints, draw.Faint.Of(hint.String()))
		default:
			hints = append(hints, hint)
		}
	}
	for _, hint := range hints {
		if longer := draw.Join(draw.Gap(2), left, hint); longer.Width()+right.Width()+4 <= width {
			left = longer
		}
	}
	return draw.Spread(draw.Cat(draw.Gap(1), left), draw.Cat(right, draw.Gap(1)), width)
}

// extraKeys names those of the caller's keys that have yet to be used.
func (a *app) extraKeys() (hints draw.Line) {
	for _, extra := range a.opts.Extra {
		if !a.used[extra.Key] {
			hints = draw.Join(draw.Gap(2), hints, draw.KeyHint(extra.Key, extra.Label))
		}
	}
	return hints
}
