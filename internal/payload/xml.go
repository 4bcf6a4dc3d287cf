package payload

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type xmlCodec struct{}

func (xmlCodec) format() Format { return XML }

func (xmlCodec) claim(d *Document) claim {
	text := bytes.TrimLeft(bytes.TrimPrefix(d.Bytes, []byte(byteOrderMark)), whiteSpace)
	switch {
	case d.declares("xml") || bytes.HasPrefix(text, []byte("<?xml ")):
		return declared
	case bytes.HasPrefix(text, []byte("<")) || isUTF16(text):
		return guessed
	}
	return unclaimed
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe<\x00")) || bytes.HasPrefix(text, []byte("\xfe\xff\x00<"))
}

// xmlNode is an element or an attribute. A tree is needed, since elements of one name need not stand together.
type xmlNode struct {
	name        xml.Name // as it is written, with its prefix
	attribute   bool
	text        []byte
	first, last *xmlNode // its children: one of each name
	next        *xmlNode // the sibling with the next name
	twin        *xmlNode // the next sibling of this name
}

type xmlPlace struct {
	parent    *xmlNode
	name      string
	attribute bool
}

// What a conversion takes for each element or attribute, and for each byte: the library copies a token as it grows.
const xmlNodeCost, xmlByteCost = 320, 4

func (xmlCodec) convert(w *writer, body []byte) error {
	nodes := bytes.Count(body, []byte("<")) - bytes.Count(body, []byte("</")) + bytes.Count(body, []byte("="))
	if !w.borrow(nodes*xmlNodeCost + len(body)*xmlByteCost) {
		return nil
	}
	var source io.Reader = bytes.NewReader(bytes.TrimPrefix(body, []byte(byteOrderMark)))
	if isUTF16(body) {
		source = transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	}
	decoder := xml.NewDecoder(source)
	decoder.CharsetReader = fromCharset
	document, err := readXML(decoder, min(nodes, 256))
	if err == nil {
		document.write(w)
	}
	return err
}

func fromCharset(charset string, text io.Reader) (io.Reader, error) {
	switch strings.ToLower(charset) {
	case "utf-16", "us-ascii": // .NET says utf-16 of a string, however that was encoded afterwards.
		return text, nil
	case "iso-8859-1", "latin1", "windows-1252":
		return charmap.Windows1252.NewDecoder().Reader(text), nil
	}
	return nil, errors.New("it is not UTF-8, UTF-16, ISO-8859-1 or Windows-1252")
}

// readXML returns a node whose one child is the root. The library neither expands nor fetches what a DTD defines.
func readXML(decoder *xml.Decoder, expected int) (*xmlNode, error) {
	document := &xmlNode{}
	open := []*xmlNode{document}
	latest := make(map[xmlPlace]*xmlNode, expected)
	add := func(parent, child *xmlNode) {
		place := xmlPlace{parent, child.name.Local, child.attribute}
		switch earlier := latest[place]; {
		case earlier != nil:
			earlier.twin = child
		case parent.first == nil:
			parent.first, parent.last = child, child
		default:
			parent.last.next, parent.last = child, child
		}
		latest[place] = child
	}
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			if len(open) > 1 || document.first == nil {
				return nil, errors.New("it ends before its root element does")
			}
			return document, nil
		} else if err != nil {
			return nil, err
		}
		current := open[len(open)-1]
		switch t := token.(type) {
		case xml.StartElement:
			if len(open) > MaxDepth {
				return nil, errTooDeep
			} else if current == document && document.first != nil {
				return nil, errors.New("it has more than one root element")
			}
			element := &xmlNode{name: t.Name}
			add(current, element)
			open = append(open, element)
			for _, a := range t.Attr {
				if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
					add(element, &xmlNode{name: a.Name, attribute: true, text: []byte(a.Value)})
				}
			}
		case xml.EndElement:
			if t.Name != current.name {
				return nil, fmt.Errorf("</%.40s> closes no element of that name", t.Name.Local)
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(current.text) == 0 && len(bytes.TrimLeft(t, whiteSpace)) == 0 {
				continue
			} else if current == document {
				return nil, errors.New("it has text outside its root element")
			}
			current.text = append(current.text, t...)
		}
	}
}

func (n *xmlNode) write(w *writer) {
	text := n.text
	if !n.attribute {
		text = bytes.Trim(text, whiteSpace)
	}
	if n.first == nil {
		w.text(text)
		return
	}
	w.open('{')
	for child := n.first; child != nil && w.err == nil; child = child.next {
		if child.attribute {
			w.name("@" + child.name.Local)
		} else {
			w.name(child.name.Local)
		}
		if child.twin == nil {
			child.write(w)
			continue
		}
		w.open('[')
		for twin := child; twin != nil && w.err == nil; twin = twin.twin {
			twin.write(w)
		}
		w.close(']')
	}
	if len(text) > 0 {
		w.name("#text")
		w.text(text)
	}
	w.close('}')
}
