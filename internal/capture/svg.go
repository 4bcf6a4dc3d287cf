package main

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

const (
	cellWidth, cellHeight, margin = 9, 18, 14
	paper, ink                    = "#14161b", "#d8dee6"
	secondsEach                   = 4
)

// film shows each screen in turn. Where animation is off or unknown, it shows the first.
func film(screens [][][]uv.Cell) string {
	var svg strings.Builder
	width, height, count := len(screens[0][0])*cellWidth+2*margin, len(screens[0])*cellHeight+2*margin, len(screens)
	fmt.Fprintf(&svg,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>bolthole finds the dead letters of its demo, and redrives them</title>
<style>
text{font:15px "DejaVu Sans Mono",Menlo,Consolas,monospace;white-space:pre}
.b{font-weight:bold}
@keyframes turn{0%%{opacity:1}%.3f%%,100%%{opacity:0}}
@media (prefers-reduced-motion:no-preference){g{animation:turn %ds step-end infinite}}
</style>
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
`, width, height, 100/float64(count), count*secondsEach, paper)
	for i, screen := range screens {
		fmt.Fprintf(&svg, `<g opacity="%d" style="animation-delay:%ds" xml:space="preserve">`+"\n", 1-min(i, 1),
			i*secondsEach)
		for y, row := range screen {
			drawRow(&svg, margin+y*cellHeight, row)
		}
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

// drawRow stretches each run of one style over its cells, so that columns line up in any font.
func drawRow(svg *strings.Builder, top int, row []uv.Cell) {
	for from, to := 0, 0; from < len(row); from = to {
		var run strings.Builder
		style := row[from].Style
		for ; to < len(row) && row[to].Style.Equal(&style); to++ {
			run.WriteString(row[to].Content)
		}
		if style.Bg != nil {
			fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`,
				margin+from*cellWidth, top, (to-from)*cellWidth, cellHeight, hex(style.Bg))
		}
		text := strings.TrimRight(run.String(), " ")
		cells := to - from - (run.Len() - len(text))
		class := ""
		if style.Attrs&uv.AttrBold != 0 {
			class = ` class="b"`
		}
		if text != "" {
			fmt.Fprintf(svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`,
				margin+from*cellWidth, top+cellHeight-4, cells*cellWidth, hex(style.Fg), class, html.EscapeString(text))
		}
	}
	svg.WriteByte('\n')
}

func hex(c color.Color) string {
	if c == nil {
		return ink
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
