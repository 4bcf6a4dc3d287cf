package draw

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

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
