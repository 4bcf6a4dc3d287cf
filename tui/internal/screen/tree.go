package screen

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/topology/diagram"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

// treeRow is one line of a drawn tree: a node, or else a caption that the cursor passes over.
type treeRow struct {
	id     string
	indent string // the stems of the branches above
	vhost  string
	branch *topology.Branch // nil in a caption
	text   draw.Line        // a caption, or what leads from the stem to the node
	folded bool
	depth  int
}

// tree lays branches out as rows. A node's figures are added when it is drawn, so they stay live.
type tree struct {
	live     *live.Data
	width    int
	upstream bool
	folded   map[string]bool
	wanted   func(*topology.Branch) bool // nil: all
	bare     bool                        // without findings and consumers

	rows      []treeRow
	mentioned map[live.Place]bool
}

func edgeStyle(e topology.Edge) (shade draw.Tone, stroke string) {
	if e.Kind == topology.Bound {
		return draw.Dim, "─"
	}
	return draw.Warning, "╌"
}

func arrow(stroke string, upstream bool) string {
	if upstream {
		return "◀" + stroke
	}
	return stroke + "▶"
}

func (t *tree) caption(indent string, text draw.Line) {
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
	row.folded = t.folded[row.id] && len(children)+len(ab.Subscribers) > 0
	t.rows = append(t.rows, row)
	if row.folded {
		return
	}
	stem := "  "
	if len(children)+len(ab.Subscribers) > 0 {
		stem = "│ "
	}
	if len(ab.Findings) > 0 && ab.Findings[0].Severity >= doctor.Warning {
		worst := draw.SeverityTones[ab.Findings[0].Severity].Of(summaryFor(ab.Findings[0], b.Node.Name))
		if len(ab.Findings) > 1 {
			worst = draw.Dotted(worst, draw.Dim.Of(human.Plural(len(ab.Findings)-1, "more finding")))
		}
		t.caption(below+stem, worst)
	}
	t.consumers(below, ab.Subscribers, len(children) == 0)
	for i, child := range children {
		t.child(treeRow{id: row.id, vhost: row.vhost, branch: child, depth: row.depth + 1}, below, i == len(children)-1)
	}
}

// firstMention is a node's findings and consumers, which are drawn once in a tree.
func (t *tree) firstMention(row treeRow) *live.About {
	ab := t.live.Survey.Knows(row.place())
	if t.bare || row.branch.Loop || row.branch.Elsewhere || len(ab.Findings)+len(ab.Subscribers) == 0 ||
		t.mentioned[row.place()] {
		return &live.NothingKnown
	}
	if t.mentioned == nil {
		t.mentioned = map[live.Place]bool{}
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
			text = draw.Dim.Sprintf("… %s more consumers", human.Count(len(all)-i))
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
		row.text, stem = shade.Of(head), stem+" "
	case len(label)+6 <= room:
		row.text = shade.Of(stroke + " " + label + " " + head)
	default:
		t.caption(row.indent, shade.Of(stroke+" "+draw.Brief(label)))
		row.indent, row.text, stem = indent+stem+"└", shade.Of(head), stem+"    "
	}
	t.node(row, indent+stem)
}

func (row treeRow) place() live.Place { return live.Place{Vhost: row.vhost, Node: row.branch.Node} }

func (row treeRow) draw(l *live.Data) draw.Line {
	lead := draw.Cat(draw.Faint.Of(row.indent), row.text)
	b := row.branch
	if b == nil {
		return lead
	}
	var facts draw.Line
	switch {
	case b.Missing:
		facts = draw.Bad.Sprintf("✗ no such %s", b.Node.Kind)
	case b.Loop:
		facts = draw.Warning.Of("↺ cycle")
	case b.Elsewhere:
		facts = draw.Dim.Of("(drawn elsewhere)")
	default:
		facts = nodeFigures(l, row.place())
	}
	name := draw.Join(draw.Gap(1), l.Survey.Knows(row.place()).Mark(), draw.NodeName(b.Node))
	if row.folded {
		name = draw.Cat(name, draw.Accent.Of(" [+]"))
	}
	return draw.Cat(lead, name, draw.Gap(2), facts)
}

func nodeFigures(l *live.Data, p live.Place) draw.Line {
	if p.IsQueue() {
		return l.Row(p).Counts()
	}
	if super, ok := l.Survey.SuperStreams[p]; ok {
		return draw.Dotted(l.Row(p).Counts(), draw.Dim.Of("skew "+diagram.Skew(super)))
	}
	e, _ := l.Survey.Topology(p.Vhost).Exchange(p.Name)
	if e.PublishIn.Rate.Value == 0 {
		return draw.Dim.Of(e.Type)
	}
	return draw.Dotted(draw.Dim.Of(e.Type), draw.Cat(draw.PerSecond(e.PublishIn.Rate), draw.Dim.Of("/s")))
}
