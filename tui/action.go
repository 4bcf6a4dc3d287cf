package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/tui/internal/live"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// action is one row of the table that drives keys, footer, help and docs/keys.md.
type action struct {
	keys   []string
	name   string // how the keys are written, if not one by one
	label  string // in the footer; "" keeps it out
	help   string
	pinned bool // always in the footer

	evenDisabled bool // it stays in the footer, greyed, while it is disabled
	duringRun    bool

	applies  func(shell.Screen) bool
	do       func(a *app, key string)
	disabled []func(*app) string // each gives a reason, or ""
}

type actionGroup struct {
	title   string
	actions []action
}

// on makes an action for every screen that is an S. keys has spaces between them.
func on[S any](keys, label, help string, do func(S)) action {
	return onKey(keys, label, help, func(a *app, _ string) { do(a.Top().(S)) }).only(is[S])
}

// with is like on, for a handler that also needs the shell.
func with[S any](keys, label, help string, do func(*shell.Shell, S)) action {
	return onKey(keys, label, help, func(a *app, _ string) { do(a.Shell, a.Top().(S)) }).only(is[S])
}

func everywhere(keys, label, help string, do func(*app)) action {
	return onKey(keys, label, help, func(a *app, _ string) { do(a) })
}

func onKey(keys, label, help string, do func(*app, string)) action {
	return action{keys: strings.Fields(keys), label: label, help: help, do: do, applies: is[shell.Screen]}
}

func is[S any](s shell.Screen) bool {
	_, ok := s.(S)
	return ok
}

func (act action) only(applies func(shell.Screen) bool) action {
	act.applies = applies
	return act
}

func (act action) unless(reasons ...func(*app) string) action {
	act.disabled = append(act.disabled, reasons...)
	return act
}

func (act action) written(name string) action {
	act.name = name
	return act
}

func (act action) pin() action {
	act.pinned = true
	return act
}

func (act action) greyed() action {
	act.evenDisabled = true
	return act
}

func (act action) evenInRun() action {
	act.duringRun = true
	return act
}

// labelOn lets a screen say what enter would open.
func (act action) labelOn(s shell.Screen) string {
	if o, ok := s.(shell.Opener); ok && act.keys[0] == "enter" {
		return o.Opens()
	}
	return act.label
}

// because asks the screen on top for a reason, if it is an S.
func because[S any](reason func(S) string) func(*app) string {
	return func(a *app) string {
		if s, ok := a.Top().(S); ok {
			return reason(s)
		}
		return ""
	}
}

func (act action) whyNot(a *app) string {
	if a.Running && !act.duringRun {
		return "A run is under way; esc stops it."
	}
	for _, disabled := range act.disabled {
		if why := disabled(a); why != "" {
			return why
		}
	}
	return ""
}

var arrowKeys = map[string]string{"left": "←", "right": "→", "up": "↑", "down": "↓"}

func keyName(key string) string { return cmp.Or(arrowKeys[key], key) }

func (act action) allKeys() string {
	names := make([]string, len(act.keys))
	for i, key := range act.keys {
		names[i] = keyName(key)
	}
	return cmp.Or(act.name, strings.Join(names, " "))
}

// available lists the actions of the screen on top. Where two want one key, the earlier has it.
func (a *app) available() []action {
	var found []action
	taken := map[string]bool{}
	for _, group := range a.actions {
		for _, act := range group.actions {
			if !act.applies(a.Top()) {
				continue
			}
			act.keys = slices.DeleteFunc(slices.Clone(act.keys), func(key string) bool { return taken[key] })
			for _, key := range act.keys {
				taken[key] = true
			}
			if len(act.keys) > 0 {
				found = append(found, act)
			}
		}
	}
	return found
}

func (a *app) press(key string) {
	for _, act := range a.available() {
		if !slices.Contains(act.keys, key) {
			continue
		}
		if why := act.whyNot(a); why != "" {
			a.RefuseForNow(why)
		} else {
			act.do(a, key)
		}
		return
	}
}

// atSubject makes a handler for the queue or exchange in hand.
func atSubject(do func(*shell.Shell, live.Place)) func(*shell.Shell, shell.Pointer) {
	return func(ui *shell.Shell, s shell.Pointer) {
		if p, ok := s.Subject(); ok {
			do(ui, p)
		}
	}
}

// where is like is, for screens of which something holds.
func where[S any](holds func(S) bool) func(shell.Screen) bool {
	return func(s shell.Screen) bool { return is[S](s) && holds(s.(S)) }
}
