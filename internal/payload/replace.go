package payload

// Replacer says what Document.Replace puts in the place of a value. Each method returns false to leave it.
type Replacer interface {
	// Value is asked about every value, before anything within it.
	Value(path []Step) (text string, replace bool)
	// Scalar is asked about a scalar that Value has left.
	Scalar(value Scalar) (text string, replace bool)
}

// Replace returns the document's JSON form with strings in the place of some values. The rest stays as it is written.
// Its errors are those of Format.
func (d *Document) Replace(with Replacer) ([]byte, error) {
	r := replacing{with: with, out: writer{doc: d}}
	err := d.parse(func(p *parser) error {
		r.parser, r.source = p, d.form.json
		return r.value()
	})
	if err != nil {
		return nil, err
	}
	r.copyUpTo(len(r.source))
	return r.out.json, r.out.err
}

type replacing struct {
	*parser
	with   Replacer
	source []byte
	copied int // of source
	out    writer
}

func (r *replacing) value() error {
	text, replace := r.with.Value(r.path)
	if kind := r.PeekKind(); !replace && (kind == '{' || kind == '[') {
		return r.within(r.value)
	}
	raw, err := r.ReadValue()
	if err != nil {
		return err
	}
	if !replace {
		scalar, err := r.unquote(raw)
		if err != nil {
			return err
		}
		text, replace = r.with.Scalar(scalar)
	}
	if end := int(r.InputOffset()); replace {
		r.copyUpTo(end - len(raw))
		r.out.quoted(text)
		r.copied = end
	}
	return r.out.err
}

func (r *replacing) copyUpTo(end int) {
	if r.out.room(end - r.copied) {
		r.out.json = append(r.out.json, r.source[r.copied:end]...)
	}
}
