package tui

// The functions here say why a key is disabled, or return "".

func noSubject(s pointer) string {
	if _, ok := s.subject(); !ok {
		return "Choose a queue or an exchange first."
	}
	return ""
}

func noQueue(s pointer) string {
	if p, ok := s.subject(); !ok || !p.isQueue() {
		return "Choose a queue first."
	}
	return ""
}

func noTopology(a *app) string {
	switch {
	case a.live.noAPI != nil:
		return "That needs the management API."
	case !a.live.surveyed():
		return "The topology has not been read yet."
	}
	return ""
}

func nothingToCopy(c clipper) string {
	if c.clipping().what == "" {
		return "There is nothing here to copy."
	}
	return ""
}

func nothingToOpen(o opener) string {
	if o.opens() == "" {
		return "There is nothing here to open."
	}
	return ""
}

func readOnly(a *app) string {
	if a.live.client.ReadOnly() {
		return "This session is read-only: nothing can be published or removed."
	}
	return ""
}

func noContexts(a *app) string {
	if len(a.opts.Contexts) == 0 || a.opts.Switch == nil {
		return "There are no contexts to switch to; bolthole context add makes one."
	}
	return ""
}
