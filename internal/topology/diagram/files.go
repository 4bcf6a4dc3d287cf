package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

const (
	red = "#cc3333"
	// labelWidth keeps an edge with hundreds of binding keys from swamping the picture.
	labelWidth = 120
)

// ids name the nodes in a file, so that the broker's names appear only inside labels.
func (d Diagram) ids() map[topology.Node]string {
	ids := make(map[topology.Node]string, len(d.Nodes))
	for i, n := range d.Nodes {
		ids[n.Node] = fmt.Sprintf("n%d", i)
	}
	return ids
}

func (n Node) alarming() bool {
	return n.Missing || n.QueueFigures != nil && n.Role == topology.DeadLetterQueue
}

func edgeLabel(e topology.Edge) string {
	label := ansi.Truncate(safe.Line(e.Label), labelWidth, "…")
	if e.Cycle {
		label += " ↺"
	}
	return strings.TrimSpace(label)
}

// Graphviz reads backslash escapes and HTML entities inside a quoted string.
var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace

// DOT writes the diagram for Graphviz.
func (d Diagram) DOT() string {
	var out strings.Builder
	out.WriteString("digraph bolthole {\n  rankdir=LR\n  node [fontname=\"sans-serif\"]\n  edge " +
		"[fontname=\"sans-serif\", fontsize=10]\n")
	ids := d.ids()
	for _, n := range d.Nodes {
		look := "shape=box"
		switch n.Kind {
		case topology.ExchangeKind:
			look += ", style=rounded"
		case topology.RemoteKind:
			look += ", style=dashed"
		}
		if n.alarming() {
			look += fmt.Sprintf(", color=%q", red)
		}
		fmt.Fprintf(&out, "  %s [label=\"%s\\n%s\", %s]\n", ids[n.Node], dotText(safe.Line(n.Label())),
			dotText(safe.Line(n.facts)), look)
	}
	for _, e := range d.Edges {
		look := map[topology.EdgeKind]string{
			topology.DeadLetter: ", style=dashed", topology.Alternate: ", style=dotted",
			topology.Shovel: ", style=bold", topology.Federation: ", style=bold",
		}[e.Kind]
		if e.Cycle || e.Halted {
			look += fmt.Sprintf(", color=%q", red)
		}
		fmt.Fprintf(&out, "  %s -> %s [label=\"%s\"%s]\n", ids[e.From], ids[e.To], dotText(edgeLabel(e)), look)
	}
	return out.String() + "}\n"
}

// mermaidText writes as an entity whatever Mermaid could read as its own
// syntax, or as HTML, Markdown, an icon or a formula.
func mermaidText(s string) string {
	var out strings.Builder
	for i, r := range s {
		plain := unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxLatin1 && unicode.IsSymbol(r) ||
			i > 0 && strings.ContainsRune(" ,-/", r)
		// After a number a dot can start a list, and after www a link.
		if plain || r == '.' && i > 0 && !unicode.IsDigit(rune(s[i-1])) && !strings.HasSuffix(s[:i], "www") {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

// Mermaid writes the diagram as a Mermaid flowchart.
func (d Diagram) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	ids := d.ids()
	for _, n := range d.Nodes {
		shape := `["%s<br>%s"]`
		switch n.Kind {
		case topology.ExchangeKind:
			shape = "(" + shape + ")"
		case topology.RemoteKind:
			shape = "[" + shape + "]"
		}
		fmt.Fprintf(&out, "  %s"+shape+"\n", ids[n.Node], mermaidText(safe.Line(n.Label())),
			mermaidText(safe.Line(n.facts)))
		if n.alarming() {
			fmt.Fprintf(&out, "  style %s stroke:%s\n", ids[n.Node], red)
		}
	}
	for i, e := range d.Edges {
		arrow := "-.->"
		switch e.Kind {
		case topology.Bound:
			arrow = "-->"
		case topology.Shovel, topology.Federation:
			arrow = "==>"
		}
		if label := edgeLabel(e); label != "" {
			arrow += `|"` + mermaidText(label) + `"|`
		}
		fmt.Fprintf(&out, "  %s %s %s\n", ids[e.From], arrow, ids[e.To])
		if e.Cycle || e.Halted {
			fmt.Fprintf(&out, "  linkStyle %d stroke:%s\n", i, red)
		}
	}
	return out.String()
}
