package payload

import "bytes"

// Step leads from an object to a member, or from an array to an item.
type Step struct {
	Name  []byte
	Index int // -1 for a member
}

// Walk calls visit for each scalar of the document, as they are written, and builds no tree. What visit is given lasts
// until it returns. Its errors are those of Format, and may come after some visits.
func (d *Document) Walk(visit func(path []Step, value Scalar)) error {
	return d.parse(func(p *parser) error { return p.walk(visit) })
}

func (p *parser) walk(visit func([]Step, Scalar)) error {
	kind := p.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := p.scalar()
		if err == nil {
			visit(p.path, value)
		}
		return err
	}
	return p.within(func() error { return p.walk(visit) })
}

// within has read take each value of the object or array that comes next, with the path to it.
func (p *parser) within(read func() error) error {
	kind := p.PeekKind()
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	depth := len(p.path)
	for i := 0; p.PeekKind() != '}' && p.PeekKind() != ']'; i++ {
		step := Step{Index: i}
		if kind == '{' {
			name, err := p.lastingName()
			if err != nil {
				return err
			}
			step = Step{Name: name, Index: -1}
		}
		p.path = append(p.path[:depth], step)
		if err := read(); err != nil {
			return err
		}
	}
	p.path = p.path[:depth]
	_, err := p.ReadToken()
	return err
}

// lastingName reads a name that the strings after it do not overwrite.
func (p *parser) lastingName() ([]byte, error) {
	name, err := p.scalar()
	if err != nil || len(name.Text) == 0 || cap(p.unquoted) == 0 || &name.Text[0] != &p.unquoted[:1][0] {
		return name.Text, err
	}
	if err := p.doc.Spend(textCost(name.Text)); err != nil {
		return nil, err
	}
	return bytes.Clone(name.Text), nil
}
