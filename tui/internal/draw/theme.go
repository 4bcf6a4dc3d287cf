package draw

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// Tone is what a piece of text means. The theme decides how that looks.
type Tone uint8

const (
	Plain Tone = iota
	Strong
	Dim
	Faint
	Accent
	Heading
	Good
	Warning
	Bad
	Exchange
	Literal
	Quoted
	Brand
	ContextBadge
	TabInView
	border // faint, or the context's colour
	Alert
	Found
	hanging  // see Hang
	selected // see UnderCursor
	tones
)

// ink is a tone's colour on a dark and on a light background, and among 16 colours.
type ink struct {
	dark, light ansi.IndexedColor
	basic       ansi.BasicColor
	bold, badge bool
}

const black, darkGrey, paleGrey, offWhite, white ansi.IndexedColor = 16, 237, 254, 255, 231

var inks = [tones]ink{
	Strong:       {bold: true},
	Dim:          {dark: 246, light: 242},
	Faint:        {dark: 240, light: 248},
	Accent:       {dark: 75, light: 26, basic: ansi.Cyan},
	Heading:      {dark: 75, light: 26, basic: ansi.Cyan, bold: true},
	Good:         {dark: 78, light: 28, basic: ansi.Green},
	Warning:      {dark: 221, light: 130, basic: ansi.Yellow},
	Bad:          {dark: 203, light: 160, basic: ansi.Red, bold: true},
	Exchange:     {dark: 183, light: 91, basic: ansi.Magenta},
	Literal:      {dark: 215, light: 130, basic: ansi.Yellow},
	Quoted:       {dark: 114, light: 28, basic: ansi.Green},
	Brand:        {dark: 208, light: 166, basic: ansi.Yellow, bold: true, badge: true},
	ContextBadge: {dark: 250, light: 240, bold: true, badge: true},
	TabInView:    {dark: 75, light: 26, basic: ansi.Cyan, bold: true, badge: true},
	border:       {dark: 240, light: 248},
	Alert:        {dark: 203, light: 160, basic: ansi.Red, bold: true, badge: true},
	Found:        {dark: 221, light: 130, basic: ansi.Yellow, badge: true},
}

var contextColours = map[string]ink{
	"red":     {dark: 203, light: 160, basic: ansi.Red},
	"yellow":  {dark: 221, light: 136, basic: ansi.Yellow},
	"green":   {dark: 78, light: 28, basic: ansi.Green},
	"cyan":    {dark: 80, light: 30, basic: ansi.Cyan},
	"blue":    {dark: 75, light: 26, basic: ansi.Blue},
	"magenta": {dark: 176, light: 127, basic: ansi.Magenta},
}

// Theme turns lines into terminal output.
type Theme struct {
	profile colorprofile.Profile
	light   bool
	Chosen  bool // the user named the background, so the terminal is not asked
	ascii   bool
	colour  string // the context's

	pens [2][tones]pen // off and under the cursor
}

// pen is what a style puts around text. Keeping that, and not rendering each span
// through the style, makes a frame several times faster.
type pen struct{ before, after string }

func penOf(style lipgloss.Style) pen {
	before, after, _ := strings.Cut(style.Render("\x00"), "\x00")
	return pen{before, after}
}

// NewTheme reads from the environment what the terminal can show.
func NewTheme(getenv func(string) string, profile colorprofile.Profile) Theme {
	t := Theme{profile: profile}
	switch getenv("BOLTHOLE_THEME") {
	case "light":
		t.light, t.Chosen = true, true
	case "dark":
		t.Chosen = true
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

// SetLight takes the terminal's word on its background.
func (t *Theme) SetLight(light bool) {
	t.light = light
	t.mix()
}

// SetColour marks the context's badge and the rules with a colour's name or #rrggbb.
func (t *Theme) SetColour(colour string) {
	t.colour = colour
	t.mix()
}

// mix works out the pens from the other fields.
func (t *Theme) mix() {
	for tone, ink := range inks {
		t.pens[0][tone], t.pens[1][tone] = penOf(t.style(ink, false)), penOf(t.style(ink, true))
	}
	ink, ok := contextColours[t.colour]
	if strings.HasPrefix(t.colour, "#") {
		c := lipgloss.Color(t.colour)
		ink.dark, ink.light, ink.basic, ok = ansi.Convert256(c), ansi.Convert256(c), ansi.Convert16(c), true
	}
	if ok {
		t.pens[0][border] = penOf(t.style(ink, false))
		ink.bold, ink.badge = true, true
		t.pens[0][ContextBadge] = penOf(t.style(ink, false))
	}
}

func (t *Theme) style(ink ink, underCursor bool) lipgloss.Style {
	style := lipgloss.NewStyle().Bold(ink.bold)
	pick := lipgloss.LightDark(!t.light)
	switch {
	case t.profile == colorprofile.NoTTY:
		return lipgloss.NewStyle()
	case t.profile == colorprofile.ANSI && ink.basic != 0 && !underCursor:
		return style.Reverse(ink.badge).Foreground(ink.basic)
	case t.profile < colorprofile.ANSI256:
		return style.Reverse(underCursor || ink.badge)
	case ink.badge:
		return style.Foreground(pick(white, black)).Background(pick(ink.light, ink.dark))
	case underCursor:
		// Both colours are set, so the row can be read even if the background was misjudged.
		return style.Foreground(pick(cmp.Or(ink.light, black), cmp.Or(ink.dark, offWhite))).
			Background(pick(paleGrey, darkGrey))
	case ink.dark != 0:
		return style.Foreground(pick(ink.light, ink.dark))
	}
	return style
}

// UnderCursor highlights l across width.
func UnderCursor(l Line, width int) Line {
	return Cat(Line{{tone: selected}}, l.Fit(width), Line{{tone: selected}})
}

// Paint turns lines into what the terminal is sent, cut to a width.
func (t *Theme) Paint(lines []Line, width int) string {
	var out strings.Builder
	for i, l := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		cursor := 0
		for _, s := range l.Clip(width) {
			if s.tone == selected {
				cursor = 1 - cursor
			}
			if t.ascii {
				s.text = toASCII(s.text)
			}
			if pen := t.pens[cursor][s.tone]; s.text != "" {
				out.WriteString(pen.before)
				out.WriteString(s.text)
				out.WriteString(pen.after)
			}
		}
	}
	return out.String()
}

// Box paints lines, and fills or cuts them to a height.
func (t *Theme) Box(lines []Line, width, height int) string {
	return lipgloss.PlaceVertical(height, lipgloss.Top, t.Paint(lines[:min(len(lines), height)], width))
}

// Beside puts a box of a width to the left of another of its height, with a line between them. Lip Gloss's
// JoinHorizontal would measure each painted row several times, which is a quarter of the work of a frame.
func (t *Theme) Beside(left string, width int, right string) string {
	divider := t.Paint([]Line{Faint.Of("│ ")}, 2)
	rows := strings.Split(left, "\n")
	for i, row := range rows {
		var beside string
		beside, right, _ = strings.Cut(right, "\n")
		rows[i] = row + strings.Repeat(" ", max(width-lipgloss.Width(row), 0)) + divider + beside
	}
	return strings.Join(rows, "\n")
}
