package tui

import (
	"cmp"
	"image/color"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// tone is what a piece of text means. The theme decides how that looks.
type tone uint8

const (
	plain tone = iota
	strong
	dim
	faint
	accent
	heading
	good
	warning
	bad
	exchangeName
	literal
	quoted
	brand
	contextBadge
	tabInView
	border // faint, or the context's colour
	alert
	found
	hanging  // see hang
	selected // see underCursor
	tones
)

// ink is a tone's colour on a dark and on a light background, and among 16 colours.
type ink struct {
	dark, light ansi.IndexedColor
	basic       ansi.BasicColor
	bold, badge bool
}

var inks = [tones]ink{
	strong:       {bold: true},
	dim:          {dark: 246, light: 242},
	faint:        {dark: 240, light: 248},
	accent:       {dark: 75, light: 26, basic: ansi.Cyan},
	heading:      {dark: 75, light: 26, basic: ansi.Cyan, bold: true},
	good:         {dark: 78, light: 28, basic: ansi.Green},
	warning:      {dark: 221, light: 130, basic: ansi.Yellow},
	bad:          {dark: 203, light: 160, basic: ansi.Red, bold: true},
	exchangeName: {dark: 183, light: 91, basic: ansi.Magenta},
	literal:      {dark: 215, light: 130, basic: ansi.Yellow},
	quoted:       {dark: 114, light: 28, basic: ansi.Green},
	brand:        {dark: 208, light: 166, basic: ansi.Yellow, bold: true, badge: true},
	contextBadge: {dark: 250, light: 240, bold: true, badge: true},
	tabInView:    {dark: 75, light: 26, basic: ansi.Cyan, bold: true, badge: true},
	border:       {dark: 240, light: 248},
	alert:        {dark: 203, light: 160, basic: ansi.Red, bold: true, badge: true},
	found:        {dark: 221, light: 130, basic: ansi.Yellow, badge: true},
}

var contextColours = map[string]ink{
	"red":     {dark: 203, light: 160, basic: ansi.Red},
	"yellow":  {dark: 221, light: 136, basic: ansi.Yellow},
	"green":   {dark: 78, light: 28, basic: ansi.Green},
	"cyan":    {dark: 80, light: 30, basic: ansi.Cyan},
	"blue":    {dark: 75, light: 26, basic: ansi.Blue},
	"magenta": {dark: 176, light: 127, basic: ansi.Magenta},
}

// theme turns lines into terminal output.
type theme struct {
	profile colorprofile.Profile
	light   bool
	chosen  bool // the user named the background, so the terminal is not asked
	ascii   bool
	colour  string // the context's

	codes [2][tones]string // off and under the cursor
}

func newTheme(getenv func(string) string, profile colorprofile.Profile) theme {
	t := theme{profile: profile}
	switch getenv("BOLTHOLE_THEME") {
	case "light":
		t.light, t.chosen = true, true
	case "dark":
		t.chosen = true
	}
	if getenv("NO_COLOR") != "" {
		t.profile = min(t.profile, colorprofile.ASCII)
	}
	// A pod has no locale at all, yet the terminal that reaches it nearly always has UTF-8.
	locale := strings.ToUpper(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG"), "UTF-8"))
	old := runtime.GOOS != "windows" && slices.Contains([]string{"", "dumb", "vt100", "vt102", "vt220"}, getenv("TERM"))
	t.ascii = old || !strings.Contains(locale, "UTF")
	if choice := getenv("BOLTHOLE_ASCII"); choice != "" {
		t.ascii = choice != "0"
	}
	t.mix()
	return t
}

// mix works out the codes; call it after changing a field.
func (t *theme) mix() {
	for tone, ink := range inks {
		t.codes[0][tone], t.codes[1][tone] = t.code(ink, false), t.code(ink, true)
	}
	ink, ok := contextColours[t.colour]
	if strings.HasPrefix(t.colour, "#") {
		c := lipgloss.Color(t.colour)
		ink.dark, ink.light, ink.basic, ok = ansi.Convert256(c), ansi.Convert256(c), ansi.Convert16(c), true
	}
	if ok {
		t.codes[0][border] = t.code(ink, false)
		ink.bold, ink.badge = true, true
		t.codes[0][contextBadge] = t.code(ink, false)
	}
}

func (t *theme) code(ink ink, underCursor bool) string {
	var style ansi.Style
	if ink.bold {
		style = style.Bold()
	}
	pick := func(dark, light ansi.IndexedColor) color.Color { return lipgloss.LightDark(!t.light)(light, dark) }
	switch {
	case t.profile < colorprofile.ANSI256:
		if underCursor || ink.badge {
			style = style.Reverse(true)
		}
		if t.profile == colorprofile.ANSI && ink.basic != 0 && !underCursor {
			style = style.ForegroundColor(ink.basic)
		}
	case ink.badge:
		style = style.ForegroundColor(pick(16, 231)).BackgroundColor(pick(ink.dark, ink.light))
	case underCursor:
		// Both colours are set, so the row can be read even if the background was misjudged.
		style = style.ForegroundColor(pick(cmp.Or(ink.dark, 255), cmp.Or(ink.light, 16))).BackgroundColor(pick(237, 254))
	case ink.dark != 0:
		style = style.ForegroundColor(pick(ink.dark, ink.light))
	}
	if len(style) == 0 || t.profile == colorprofile.NoTTY {
		return ""
	}
	return style.String()
}

// underCursor highlights l across width.
func underCursor(l line, width int) line {
	return cat(line{{tone: selected}}, l.fit(width), line{{tone: selected}})
}

func (t *theme) paint(lines []line) string {
	var out strings.Builder
	for i, l := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		cursor := 0
		for _, s := range l {
			if s.tone == selected {
				cursor = 1 - cursor
			}
			if t.ascii {
				s.text = toASCII(s.text)
			}
			if code := t.codes[cursor][s.tone]; code == "" || s.text == "" {
				out.WriteString(s.text)
			} else {
				out.WriteString(code + s.text + ansi.ResetStyle)
			}
		}
	}
	return out.String()
}

// standIns are one cell each, like the glyphs they replace, so layouts hold.
var standIns = func() map[rune]byte {
	const glyphs, ascii = "─━│├└╌▶◀▸›→←↑↓↺✗✓●○·…–×≥▁▂▃▄▅▆▇", "-=|+`.><>>><^v@x+*o-~-x>_.,-=+#"
	standIns := map[rune]byte{}
	for i, glyph := range []rune(glyphs) {
		standIns[glyph] = ascii[i]
	}
	return standIns
}()

func toASCII(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		cluster, cells := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		first, _ := utf8.DecodeRuneInString(cluster)
		switch standIn, ok := standIns[first]; {
		case ok:
			out.WriteByte(standIn)
		case len(cluster) == 1 && first < utf8.RuneSelf:
			out.WriteString(cluster)
		default:
			out.WriteString(strings.Repeat("?", cells))
		}
		text = text[len(cluster):]
	}
	return out.String()
}
