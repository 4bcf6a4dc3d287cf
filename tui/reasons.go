package tui

import (
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// The functions here say why a key is disabled, or return "".

func noSubject(s shell.Pointer) string {
	if _, ok := s.Subject(); !ok {
		return "Choose a queue or an exchange first."
	}
	return ""
}

func noQueue(s shell.Pointer) string {
	if p, ok := s.Subject(); !ok || !p.IsQueue() {
		return "Choose a queue first."
	}
	return ""
}

func noExchange(s shell.Pointer) string {
	if p, ok := s.Subject(); !ok || p.IsQueue() {
		return "Choose an exchange first."
	}
	return ""
}

func noTopology(a *app) string {
	switch {
	case a.Live.NoAPI != nil:
		return "That needs the management API."
	case !a.Live.Surveyed():
		return "The topology has not been read yet."
	}
	return ""
}

func nothingToCopy(c shell.Clipper) string {
	if c.Clipping().What == "" {
		return "There is nothing here to copy."
	}
	return ""
}

func nothingToOpen(o shell.Opener) string {
	if o.Opens() == "" {
		return "There is nothing here to open."
	}
	return ""
}

func readOnly(a *app) string {
	if a.Live.Client.ReadOnly() {
		return "This session is read-only: nothing can be published, removed or reconfigured."
	}
	return ""
}

func noContexts(a *app) string {
	if len(a.opts.Contexts) == 0 || a.opts.Switch == nil {
		return "There are no contexts to switch to; bolthole context add makes one."
	}
	return ""
}
