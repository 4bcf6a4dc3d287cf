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

// deepest is the most columns that a branch is indented by. What lies deeper is continued as a tree of its own, which
// keeps a long chain of queues readable, and its text linear in size.
const deepest = 48

// page is the text so far, and the branches that are still to be continued.
type page struct {
	strings.Builder
	continued []*topology.Branch
}

// Tree draws a branch under its own name.
func (t Text) Tree(root *topology.Branch) string {
	var out page
	t.node(&out, "", "", root)
	return t.finish(&out, "")
}

// Branches draws only what is below a branch.
func (t Text) Branches(root *topology.Branch, indent string) string {
	var out page
	t.children(&out, indent, root)
	return t.finish(&out, indent)
}

func (t Text) finish(out *page, indent string) string {
	for i := 0; i < len(out.continued); i++ {
		t.node(out, indent+"… ", indent, out.continued[i])
	}
	return out.String()
}

func (t Text) children(out *page, indent string, parent *topology.Branch) {
	for i, b := range parent.Children {
		fork, stem := "├", "│  "
		if i == len(parent.Children)-1 {
			fork, stem = "└", "   "
		}
		line := Line(b.Edge.Kind)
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
func (t Text) node(out *page, lead, indent string, b *topology.Branch) {
	line, facts := lead+safe.Line(b.Node.Label()), t.facts(b)
	if len(b.Children) > 0 && ansi.StringWidth(indent) > deepest {
		out.WriteString(line + "  (continued below)\n")
		out.continued = append(out.continued, b)
		return
	}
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

// Line is the character that an edge of this kind is drawn with.
func Line(kind topology.EdgeKind) string {
	switch kind {
	case topology.Bound:
		return "─"
	case topology.Shovel, topology.Federation:
		return "═"
	}
	return "╌"
}

func (t Text) facts(b *topology.Branch) string {
	switch {
	case b.Loop:
		return "↺ cycle"
	case b.Elsewhere && len(b.Children) > 0:
		return "(more: " + t.Again + ")"
	case b.Elsewhere && !b.Missing:
		return "(" + t.Again + ")"
	}
	return safe.Line(Facts(t.Topology, b.Node))
}

func (t Text) fits(line string) bool { return ansi.StringWidth(line) <= t.Width }

// wrap breaks text at spaces only: a binding key stays whole.
func (t Text) wrap(out *page, first, rest, text string) {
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
