package diagram

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// narrowest is the least room that text is wrapped to, however deep its branch.
const narrowest = 30

// Text draws trees for a terminal. It never cuts or wraps a name, which someone may copy.
type Text struct {
	Topology *topology.Topology
	Width    int
	Upstream bool   // a branch's children feed it
	Again    string // said of a node that has its branches elsewhere
}

// Tree draws a branch under its own name.
func (t Text) Tree(root *topology.Branch) string {
	var out strings.Builder
	t.node(&out, "", "", root)
	return out.String()
}

// Branches draws only what is below a branch.
func (t Text) Branches(root *topology.Branch, indent string) string {
	var out strings.Builder
	t.children(&out, indent, root)
	return out.String()
}

func (t Text) children(out *strings.Builder, indent string, parent *topology.Branch) {
	for i, b := range parent.Children {
		fork, stem := "├", "│  "
		if i == len(parent.Children)-1 {
			fork, stem = "└", "   "
		}
		line := "─"
		if b.Edge.Kind != topology.Bound {
			line = "╌"
		}
		arrow := line + "▶ "
		if t.Upstream {
			arrow = "◀" + line + " "
		}
		label := safe.Line(b.Edge.Label)
		lead := indent + fork + line + " " + label + " " + arrow
		switch {
		case label == "":
			lead = indent + fork + arrow
		case !t.fits(lead + safe.Line(b.Node.Label()) + "  " + t.facts(b)):
			t.wrap(out, indent+fork+line+" ", indent+stem, label)
			lead = indent + stem + arrow
			stem += "   "
		}
		t.node(out, lead, indent+stem, b)
	}
}

// node writes a node after lead, and below it everything with an indent.
func (t Text) node(out *strings.Builder, lead, indent string, b *topology.Branch) {
	line, facts := lead+safe.Line(b.Node.Label()), t.facts(b)
	if t.fits(line + "  " + facts) {
		out.WriteString(line + "  " + facts + "\n")
	} else {
		below := indent + "   "
		if len(b.Children) > 0 {
			below = indent + "│  "
		}
		out.WriteString(line + "\n")
		t.wrap(out, below, below, facts)
	}
	t.children(out, indent, b)
}

func (t Text) facts(b *topology.Branch) string {
	switch {
	case b.Loop:
		return "↺ cycle"
	case b.Elsewhere && !b.Missing:
		return "(" + t.Again + ")"
	}
	return safe.Line(Facts(t.Topology, b.Node))
}

func (t Text) fits(line string) bool { return ansi.StringWidth(line) <= t.Width }

// wrap breaks text at spaces only: a binding key stays whole.
func (t Text) wrap(out *strings.Builder, first, rest, text string) {
	room, used := max(t.Width-ansi.StringWidth(rest), narrowest), 0
	out.WriteString(first)
	for i, word := range strings.Split(text, " ") {
		switch width := ansi.StringWidth(word); {
		case i == 0:
			used = width
		case used+1+width > room:
			out.WriteString("\n" + rest)
			used = width
		default:
			out.WriteByte(' ')
			used += 1 + width
		}
		out.WriteString(word)
	}
	out.WriteByte('\n')
}
