package tui

import (
	"strings"

	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// showHelp lists what each key would do on the screen that is on top now.
func (a *app) showHelp() {
	const keyWidth = 15
	var d draw.Document
	d.Section("Keys")
	for _, act := range a.available() {
		text := draw.Plain.Of(act.help)
		if why := act.whyNot(a); why != "" {
			text = draw.Cat(draw.Dim.Of(act.help), draw.Warning.Of(" (not now: "+strings.TrimSuffix(why, ".")+")"))
		}
		d.Add(draw.Cat(draw.Gap(2), draw.Accent.Of(act.allKeys()).Fit(keyWidth), draw.Gap(2), draw.Hang, text))
	}
	d.Section("Signs")
	for _, sign := range []struct {
		glyph   draw.Line
		meaning string
	}{
		{draw.Bad.Of("✗"), "critical: messages are being lost, or nothing is moving"},
		{draw.Warning.Of("!"), "warning: messages will be lost or delayed unless someone acts"},
		{draw.Accent.Of("i"), "worth knowing; may be by design"},
		{draw.Dim.Of(draw.Unknown), "unknown: the broker did not say, so it is not shown as 0"},
		{draw.Warning.Of("●"), "marked"},
		{draw.Dim.Of("─▶"), "the way a message goes"},
		{draw.Warning.Of("╌▶"), "the way it goes when it fails, expires or matches no binding"},
		{draw.Warning.Of("↺"), "a cycle"},
	} {
		d.Add(draw.Cat(draw.Gap(2), sign.glyph.Fit(keyWidth), draw.Gap(2), draw.Hang, draw.Plain.Of(sign.meaning)))
	}
	a.Push(helpPage{widget.NewPage("Help", d)})
}

type helpPage struct{ *widget.Page }
