package tui

// footer names the keys that matter most here, as many as fit. Bubbles' help would
// hide a disabled key that should stay, greyed, and cut off the keys that are pinned to the right.
func (a *app) footer(width int) line {
	var hints []line
	var left, right line
	said := map[string]bool{"": true}
	for _, act := range a.available() {
		label := act.labelOn(a.top())
		hint, repeated := keyHint(keyName(act.keys[0]), label), said[label]
		said[label] = true
		switch disabled := act.whyNot(a) != ""; {
		case repeated, disabled && !act.evenDisabled:
		case act.pinned:
			right = join(gap(2), right, hint)
		case disabled:
			hints = append(hints, faint.of(hint.String()))
		default:
			hints = append(hints, hint)
		}
	}
	for _, hint := range hints {
		if longer := join(gap(2), left, hint); longer.width()+right.width()+4 <= width {
			left = longer
		}
	}
	return spread(cat(gap(1), left), cat(right, gap(1)), width)
}

func (a *app) extraKeys() (hints line) {
	for _, extra := range a.opts.Extra {
		hints = join(gap(2), hints, keyHint(extra.Key, extra.Label))
	}
	return hints
}
