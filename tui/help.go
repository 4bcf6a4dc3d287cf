package tui

import (
	"strings"
)

// showHelp lists what each key would do on the screen that is on top now.
func (a *app) showHelp() {
	const keyWidth = 15
	var d document
	d.section("Keys")
	for _, act := range a.available() {
		text := plain.of(act.help)
		if why := act.whyNot(a); why != "" {
			text = cat(dim.of(act.help), warning.of(" (not now: "+strings.TrimSuffix(why, ".")+")"))
		}
		d.add(cat(gap(2), accent.of(act.allKeys()).fit(keyWidth), gap(2), hang, text))
	}
	d.section("Signs")
	for _, sign := range []struct {
		glyph   line
		meaning string
	}{
		{bad.of("✗"), "critical: messages are being lost, or nothing is moving"},
		{warning.of("!"), "warning: messages will be lost or delayed unless someone acts"},
		{accent.of("i"), "worth knowing; may be by design"},
		{dim.of(unknown), "unknown: the broker did not say, so it is not shown as 0"},
		{warning.of("●"), "marked"},
		{dim.of("─▶"), "the way a message goes"},
		{warning.of("╌▶"), "the way it goes when it fails, expires or matches no binding"},
		{warning.of("↺"), "a cycle"},
	} {
		d.add(cat(gap(2), sign.glyph.fit(keyWidth), gap(2), hang, plain.of(sign.meaning)))
	}
	a.push(helpPage{newPage("Help", d)})
}

type helpPage struct{ *page }
