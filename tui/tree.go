package tui

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
)

// treeRow is one line of a drawn tree: a node, or else a caption that the cursor passes over.
type treeRow struct {
	id     string
	indent string // the stems of the branches above
	vhost  string
	branch *topology.Branch // nil in a caption
	text   line             // a caption, or what leads from the stem to the node
	folded bool
	depth  int
}

// tree lays branches out as rows. A node's figures are added when it is drawn, so they stay live.
type tree struct {
	live     *live
	width    int
	upstream bool
	folded   map[string]bool
	wanted   func(*topology.Branch) bool // nil: all
	bare     bool                        // without consumers

	rows []treeRow
}

func edgeStyle(e topology.Edge) (shade tone, stroke string) {
	if e.Kind == topology.Bound {
		return dim, "─"
	}
	return warning, "╌"
}

func arrow(stroke string, upstream bool) string {
	if upstream {
		return "◀" + stroke
	}
	return stroke + "▶"
}

func (t *tree) caption(indent string, text line) {
	t.rows = append(t.rows, treeRow{indent: indent, text: text})
}

func (t *tree) root(id, vhost string, b *topology.Branch) {
	t.node(treeRow{id: id, vhost: vhost, branch: b}, "")
}

// node adds a row, then what hangs from it at the indent below.
func (t *tree) node(row treeRow, below string) {
	b := row.branch
	row.id += "\x00" + string(b.Node.Kind) + b.Node.Name
	children := b.Children
	if t.wanted != nil {
		children = slices.DeleteFunc(slices.Clone(children), func(c *topology.Branch) bool { return !t.wanted(c) })
	}
	var consumers []subscriber
	if !t.bare && !t.upstream && !b.Loop && !b.Elsewhere {
		consumers = t.live.survey.about[place{row.vhost, b.Node}].subscribers
	}
	row.folded = t.folded[row.id] && len(children)+len(consumers) > 0
	if t.rows = append(t.rows, row); row.folded {
		return
	}
	const mostConsumers = 3
	for i, c := range consumers[:min(len(consumers), mostConsumers+1)] {
		text, fork := subscriberLine(c), "├─"
		if i == mostConsumers && len(consumers) > i+1 {
			text = dim.f("… %s more consumers", count(len(consumers)-i))
		}
		if len(children) == 0 && i == min(len(consumers)-1, mostConsumers) {
			fork = "└─"
		}
		t.caption(below+fork, text)
	}
	for i, child := range children {
		t.child(treeRow{id: row.id, vhost: row.vhost, branch: child, depth: row.depth + 1}, below, i == len(children)-1)
	}
}

// child keeps an edge's label on its node's line while that leaves room for the figures.
func (t *tree) child(row treeRow, indent string, last bool) {
	const roomForFigures = 30
	fork, stem := "├", "│  "
	if last {
		fork, stem = "└", "   "
	}
	label := row.branch.Edge.Label
	shade, stroke := edgeStyle(row.branch.Edge)
	head := arrow(stroke, t.upstream) + " "
	row.indent = indent + fork
	switch room := t.width - 3*row.depth - len(row.branch.Node.Name) - roomForFigures; {
	case label == "":
		row.text, stem = line{{head, shade}}, stem+" "
	case len(label)+6 <= room:
		row.text = shade.of(stroke + " " + label + " " + head)
	default:
		t.caption(row.indent, shade.of(stroke+" "+brief(label)))
		row.indent, row.text, stem = indent+stem+"└", line{{head, shade}}, stem+"    "
	}
	t.node(row, indent+stem)
}

func (row treeRow) place() place { return place{row.vhost, row.branch.Node} }

func (row treeRow) draw(l *live) line {
	lead := cat(faint.of(row.indent), row.text)
	b := row.branch
	if b == nil {
		return lead
	}
	ab := l.survey.about[row.place()]
	var facts line
	switch {
	case b.Missing:
		facts = bad.f("✗ no such %s", b.Node.Kind)
	case b.Loop:
		facts = warning.of("↺ cycle")
	case b.Elsewhere:
		facts = dim.of("(drawn elsewhere)")
	case len(ab.findings) > 0:
		worst := ab.findings[0]
		facts = join(gap(2), nodeFigures(l, row.place()), cat(ab.mark(), severityTones[worst.Severity].of(" "+worst.Check)))
	default:
		facts = nodeFigures(l, row.place())
	}
	name := nodeName(b.Node)
	if row.folded {
		name = cat(name, accent.of(" [+]"))
	}
	return cat(lead, name, gap(2), facts)
}

func nodeFigures(l *live, p place) line {
	if p.isQueue() {
		return l.row(p).counts()
	}
	if super, ok := l.survey.superStreams[p]; ok {
		return dotted(l.row(p).counts(), dim.of("skew "+diagram.Skew(super)))
	}
	e, _ := l.survey.topology(p.vhost).Exchange(p.Name)
	if e.PublishIn.Rate.Value == 0 {
		return dim.of(e.Type)
	}
	return dotted(dim.of(e.Type), cat(perSecond(e.PublishIn.Rate), dim.of("/s")))
}
