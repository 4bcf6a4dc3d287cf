package draw

import (
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func TestPlainTextIsMeasuredAsItsGraphemesAre(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "bc", " ", "1", "\u0301", "\ufe0f\u20e3", "注", "…", "👩‍💻", "\u0600"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), "")
		width := rapid.IntRange(-1, 12).Draw(t, "width")
		fits := 0
		for left := width; fits < len(text); {
			cluster, cells := ansi.FirstGraphemeCluster(text[fits:], ansi.GraphemeWidth)
			if left -= cells; left < 0 {
				break
			}
			fits += len(cluster)
		}
		if cellsOf(text) != ansi.StringWidth(text) || fitting(text, width) != fits {
			t.Errorf("%q has %d cells, and %d bytes fit", text, cellsOf(text), fitting(text, width))
		}
		if clipped := Plain.Of(text).Clip(width); !strings.HasSuffix(text, "…") &&
			(clipped.String() == text) != (fits == len(text)) {
			t.Errorf("%q is clipped to %q", text, clipped)
		}
	})
}

func BenchmarkFrame(b *testing.B) {
	theme := NewTheme(func(string) string { return "xterm.UTF-8" }, colorprofile.ANSI256)
	row := Cat(Strong.Of("service-00042.events"), Gap(9), Dim.Of("classic"), Gap(30), Faint.Of("▁▁▁▁▁"), Dim.Of(" 0"))
	box := theme.Box(slices.Repeat([]Line{row}, 45), 96, 45)
	divider := theme.Paint(slices.Repeat([]Line{Faint.Of("│ ")}, 45), 2)
	for name, work := range map[string]func(){
		"Box":    func() { theme.Box(slices.Repeat([]Line{row}, 45), 96, 45) },
		"Beside": func() { theme.Beside(box, 96, box) },
		"Beside by Lip Gloss": func() {
			lipgloss.JoinHorizontal(lipgloss.Top, lipgloss.PlaceHorizontal(96, lipgloss.Left, box), divider, box)
		},
		"Bar": func() { Bar(3, 10, 8, Bad) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
