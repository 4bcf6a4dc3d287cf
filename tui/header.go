package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// header keeps in view where a key would act, and whether it may.
func (a *app) header(width int) line {
	client := a.live.client
	var where, mode, version line
	if a.base.Context != "" {
		where = contextBadge.f(" %s ", a.base.Context).clip(width / 4)
	} else {
		_, host, _ := strings.Cut(client.Address(), "://")
		where = strong.of(host).clipMiddle(width / 4)
	}
	vhost := cat(dim.of("vhost "), strong.of(client.Vhost()).clipMiddle(width/4))
	if a.live.everyVhost() {
		vhost = strong.of("all vhosts")
	}
	if client.ReadOnly() {
		mode = found.of(" read-only ")
	}
	state := cat(join(gap(2), mode, a.freshness()), gap(1))
	left := join(gap(2), brand.of(" bolthole "), where, vhost)
	if v := a.live.survey.Facts.Overview.Version; v != "" {
		version = dim.f("  RabbitMQ %s", v)
	}
	if left.width()+version.width()+state.width() < width {
		left = cat(left, version)
	}
	return spread(left, state, width)
}

func (a *app) freshness() line {
	l := a.live
	age := a.now().Sub(l.polledAt)
	switch {
	case l.polledAt.IsZero() && l.err == nil:
		return dim.of("○ connecting")
	case l.polledAt.IsZero():
		return alert.of(" offline ")
	case l.err != nil:
		return alert.f(" offline, data %s old ", human.Duration(age))
	case age > l.patience():
		return found.f(" slow, data %s old ", human.Duration(age))
	}
	return cat(good.of("●"), dim.of(" live"))
}

// banner says why the figures on the screen have stopped moving.
func (a *app) banner() []line {
	if a.live.err == nil || a.live.polledAt.IsZero() {
		return nil
	}
	cause, _, _ := strings.Cut(a.live.err.Error(), "\n")
	return []line{cat(bad.of("✗ "), hang, warning.of("Reconnecting: "), plain.of(cause))}
}
