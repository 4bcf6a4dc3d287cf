package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// header keeps in view where a key would act, and whether it may.
func (a *app) header(width int) draw.Line {
	client := a.Live.Client
	var where, mode, version draw.Line
	if a.Base.Context != "" {
		where = draw.ContextBadge.Sprintf(" %s ", a.Base.Context).Clip(width / 4)
	} else {
		_, host, _ := strings.Cut(client.Address(), "://")
		where = draw.Strong.Of(host).ClipMiddle(width / 4)
	}
	vhost := draw.Cat(draw.Dim.Of("vhost "), draw.Strong.Of(client.Vhost()).ClipMiddle(width/4))
	if a.Live.EveryVhost() {
		vhost = draw.Strong.Of("all vhosts")
	}
	if client.ReadOnly() {
		mode = draw.Found.Of(" read-only ")
	}
	state := draw.Cat(draw.Join(draw.Gap(2), mode, a.freshness()), draw.Gap(1))
	left := draw.Join(draw.Gap(2), draw.Brand.Of(" bolthole "), where, vhost)
	if v := a.Live.Survey.Facts.Overview.Version; v != "" {
		version = draw.Dim.Sprintf("  RabbitMQ %s", v)
	}
	if left.Width()+version.Width()+state.Width() < width {
		left = draw.Cat(left, version)
	}
	return draw.Spread(left, state, width)
}

func (a *app) freshness() draw.Line {
	l := a.Live
	age := a.Now().Sub(l.PolledAt)
	switch {
	case l.PolledAt.IsZero() && l.Err == nil:
		return draw.Dim.Of("○ connecting")
	case l.PolledAt.IsZero():
		return draw.Alert.Of(" offline ")
	case l.Err != nil:
		return draw.Alert.Sprintf(" offline, data %s old ", human.Duration(age))
	case age > l.Patience():
		return draw.Found.Sprintf(" slow, data %s old ", human.Duration(age))
	}
	return draw.Cat(draw.Good.Of("●"), draw.Dim.Of(" live"))
}

// banner says why the figures on the screen have stopped moving.
func (a *app) banner() []draw.Line {
	if a.Live.Err == nil || a.Live.PolledAt.IsZero() {
		return nil
	}
	cause, _, _ := strings.Cut(a.Live.Err.Error(), "\n")
	return []draw.Line{draw.Cat(draw.Bad.Of("✗ "), draw.Hang, draw.Warning.Of("Reconnecting: "), draw.Plain.Of(cause))}
}
