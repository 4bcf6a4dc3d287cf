package letter

import (
	"errors"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// bodyUse is what an expression needs of a body, so that no more than that is parsed.
type bodyUse struct {
	text   bool           // it reads the field body
	copies int64          // of that text, made by functions such as lower
	json   *payload.Shape // nil if it does not read the field json
}

// run calls evaluate with the fields body and json, while their memory is counted. If the body has no fields, json is
// missing and unreadable says why. With an error, evaluate was not called.
func (u bodyUse) run(l *Letter, evaluate func(body string, json any)) (unreadable, err error) {
	if !u.text && u.json == nil {
		evaluate("", nil)
		return nil, nil
	}
	doc, err := l.Decode()
	if err != nil {
		return nil, err
	}
	defer doc.Close()
	var tree any
	if u.json != nil {
		tree, err = doc.JSON(u.json)
	}
	if _, malformed := errors.AsType[*payload.FormatError](err); malformed || errors.Is(err, payload.ErrNotJSON) {
		unreadable, err = err, nil
	}
	if err == nil {
		err = doc.Spend(u.copies * int64(len(doc.Bytes)))
	}
	if err != nil {
		return nil, err
	}
	evaluate(doc.Text(), tree)
	return unreadable, nil
}

// bodyUseOf reads an expression that has compiled. Whatever it does not know to need less needs everything.
func bodyUseOf(source string) (u bodyUse) {
	tree, err := parser.Parse(source)
	if err != nil {
		return bodyUse{text: true, json: payload.Whole}
	}
	u.note(tree.Node, payload.Whole, new(*payload.Shape))
	return u
}

// judgesItems are the functions that give back no item of the list, but only what their predicate makes of each.
var judgesItems = []string{"all", "any", "none", "one", "count", "sum", "map", "findIndex", "findLastIndex"}

// note adds what node needs, given that want is needed of its value. item collects what is needed of #.
func (u *bodyUse) note(node ast.Node, want *payload.Shape, item **payload.Shape) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		switch n.Value {
		case "json":
			u.json = payload.Union(u.json, want)
		case "body":
			u.text = true
		case "$env":
			u.text, u.json = true, payload.Whole
		}
		return
	case *ast.PointerNode:
		*item = payload.Union(*item, want)
		return
	case *ast.ChainNode:
		u.note(n.Node, want, item)
		return
	case *ast.MemberNode:
		u.note(n.Node, containerOf(n, want), item)
		u.note(n.Property, payload.Whole, item)
		return
	case *ast.BinaryNode:
		if isNil(n.Right) && (n.Operator == "==" || n.Operator == "!=") {
			u.note(n.Left, &payload.Shape{}, item)
			return
		}
		if n.Operator == "+" && mentionsBody(n) {
			u.copies++
		}
	case *ast.BuiltinNode:
		if n.Name == "len" && len(n.Arguments) == 1 {
			u.note(n.Arguments[0], &payload.Shape{Each: new(payload.Shape).AsRecord()}, item)
			return
		}
		if len(n.Arguments) == 2 && slices.Contains(judgesItems, n.Name) {
			each := &payload.Shape{}
			u.note(n.Arguments[1], payload.Whole, &each)
			u.note(n.Arguments[0], &payload.Shape{Each: each.AsRecord()}, item)
			return
		}
		if mentionsBody(n) {
			u.copies++
		}
	}
	for _, child := range children(node) {
		u.note(child, payload.Whole, item)
	}
}

// containerOf is what is needed of x, where want is needed of x.name or x[index].
func containerOf(member *ast.MemberNode, want *payload.Shape) *payload.Shape {
	if member.Method {
		return payload.Whole
	}
	switch key := member.Property.(type) {
	case *ast.StringNode:
		if _, index := message.Int(key.Value); !index { // lookUp takes "0" for an index too
			return &payload.Shape{Fields: map[string]*payload.Shape{key.Value: want}}
		}
	case *ast.IntegerNode:
		return &payload.Shape{Each: want, Items: key.Value + 1}
	}
	return &payload.Shape{Each: want}
}

func mentionsBody(node ast.Node) bool {
	return ast.Find(node, func(n ast.Node) bool {
		name, ok := n.(*ast.IdentifierNode)
		return ok && name.Value == "body"
	}) != nil
}

// children are the nodes directly under parent, last first. Package ast lists only all descendants.
func children(parent ast.Node) []ast.Node {
	all := descendants(parent)
	var direct []ast.Node
	for end := len(all); end > 0; end -= 1 + len(descendants(all[end-1])) {
		direct = append(direct, all[end-1])
	}
	return direct
}

// descendants are the nodes under parent, each after those under it.
func descendants(parent ast.Node) []ast.Node {
	var all nodeList
	ast.Walk(&parent, &all)
	return all[:len(all)-1]
}

type nodeList []ast.Node

func (l *nodeList) Visit(node *ast.Node) { *l = append(*l, *node) }
