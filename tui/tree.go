package tui

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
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
	bare     bool                        // without findings and consumers

	rows      []treeRow
	mentioned map[place]bool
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
	ab := t.firstMention(row)
	row.folded = t.folded[row.id] && len(children)+len(ab.subscribers) > 0
	t.rows = append(t.rows, row)
	if row.folded {
		return
	}
	stem := "  "
	if len(children)+len(ab.subscribers) > 0 {
		stem = "│ "
	}
	if len(ab.findings) > 0 && ab.findings[0].Severity >= doctor.Warning {
		worst := severityTones[ab.findings[0].Severity].of(summaryFor(ab.findings[0], b.Node.Name))
		if len(ab.findings) > 1 {
			worst = dotted(worst, dim.of(human.Plural(len(ab.findings)-1, "more finding")))
		}
		t.caption(below+stem, worst)
	}
	t.consumers(below, ab.subscribers, len(children) == 0)
	for i, child := range children {
		t.child(treeRow{id: row.id, vhost: row.vhost, branch: child, depth: row.depth + 1}, below, i == len(children)-1)
	}
}

// firstMention is a node's findings and consumers, which are drawn once in a tree.
func (t *tree) firstMention(row treeRow) *about {
	ab := t.live.survey.knows(row.place())
	if t.bare || row.branch.Loop || row.branch.Elsewhere || len(ab.findings)+len(ab.subscribers) == 0 || t.mentioned[row.place()] {
		return &nothingKnown
	}
	if t.mentioned == nil {
		t.mentioned = map[place]bool{}
	}
	t.mentioned[row.place()] = true
	return ab
}

func (t *tree) consumers(indent string, all []subscriber, last bool) {
	const most = 4
	shown := all[:min(len(all), most)]
	for i, c := range shown {
		text, fork := subscriberLine(c), "├─"
		if i == most-1 && len(all) > most {
			text = dim.f("… %s more consumers", human.Count(len(all)-i))
		}
		if last && i == len(shown)-1 {
			fork = "└─"
		}
		t.caption(indent+fork, text)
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
		row.text, stem = shade.of(head), stem+" "
	case len(label)+6 <= room:
		row.text = shade.of(stroke + " " + label + " " + head)
	default:
		t.caption(row.indent, shade.of(stroke+" "+brief(label)))
		row.indent, row.text, stem = indent+stem+"└", shade.of(head), stem+"    "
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
	var facts line
	switch {
	case b.Missing:
		facts = bad.f("✗ no such %s", b.Node.Kind)
	case b.Loop:
		facts = warning.of("↺ cycle")
	case b.Elsewhere:
		facts = dim.of("(drawn elsewhere)")
	default:
		facts = nodeFigures(l, row.place())
	}
	name := join(gap(1), l.survey.knows(row.place()).mark(), nodeName(b.Node))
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
