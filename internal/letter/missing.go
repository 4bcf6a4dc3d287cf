package letter

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/bolthole-dev/bolthole/internal/message"
)

const lookUpName = "$field"

// lookUp is container[key], or nil if there is no such thing.
func lookUp(args ...any) (any, error) {
	switch container := args[0].(type) {
	case map[string]any:
		if name, ok := args[1].(string); ok {
			return container[name], nil
		}
	case []any:
		i, ok := message.Int(args[1])
		if i < 0 {
			i += int64(len(container))
		}
		if ok && i >= 0 && i < int64(len(container)) {
			return container[i], nil
		}
	}
	return nil, nil
}

// missingFields rewrites an expression so that a comparison with a missing
// field is false, whichever way it points. Left alone, json.tenant != "acme"
// would select every message that has no tenant, and json.n > 5 would fail on
// it. Comparing with nil, or using ??, still asks about absence.
type missingFields struct {
	names  map[string]bool
	guards map[any]*guarded
}

// guarded is a comparison that holds only where its fields are present.
type guarded struct{ present, test ast.Node }

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "matches", "startsWith", "endsWith"}

func (m *missingFields) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		m.names[n.Value] = true
	case *ast.MemberNode:
		if root, ok := n.Node.(*ast.IdentifierNode); !n.Method && (isField(n.Node) || ok && (root.Value == "json" || root.Value == "headers")) {
			ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: lookUpName}, Arguments: []ast.Node{n.Node, n.Property}})
		}
	case *ast.UnaryNode:
		if n.Operator != "not" && n.Operator != "!" {
			return
		}
		if g := m.guards[n.Node]; g != nil { // "not in" and "not contains" arrive like this too
			n.Node = g.test
			m.guard(node, g.present)
		} else if isField(n.Node) {
			ast.Patch(node, equals(n.Node, false))
		}
	case *ast.BinaryNode:
		switch {
		case slices.Contains([]string{"&&", "||", "and", "or"}, n.Operator):
			for _, side := range []*ast.Node{&n.Left, &n.Right} {
				if isField(*side) {
					*side = equals(*side, true)
				}
			}
		case slices.Contains(comparisons, n.Operator) && !isNil(n.Left) && !isNil(n.Right):
			if present := presence(n.Left, n.Right); present != nil {
				m.guard(node, present)
			}
		}
	}
}

func (m *missingFields) guard(node *ast.Node, present ast.Node) {
	both := &ast.BinaryNode{Operator: "&&", Left: present, Right: *node}
	m.guards[both] = &guarded{present: present, test: *node}
	ast.Patch(node, both)
}

// presence is a test that every field the values are computed from is there; nil if there are none.
func presence(values ...ast.Node) (all ast.Node) {
	for _, value := range values {
		var present ast.Node
		switch n := value.(type) {
		case *ast.IdentifierNode:
			if n.Value == "age" {
				present = &ast.IdentifierNode{Value: "$has_age"}
			}
		case *ast.CallNode:
			if isField(n) {
				present = &ast.BinaryNode{Operator: "!=", Left: n, Right: &ast.NilNode{}}
			}
		case *ast.ChainNode:
			present = presence(n.Node)
		case *ast.BuiltinNode:
			present = presence(n.Arguments...)
		case *ast.BinaryNode:
			if slices.Contains([]string{"+", "-", "*", "/", "%"}, n.Operator) {
				present = presence(n.Left, n.Right)
			}
		}
		if all == nil {
			all = present
		} else if present != nil {
			all = &ast.BinaryNode{Operator: "&&", Left: all, Right: present}
		}
	}
	return all
}

func isField(node ast.Node) bool {
	call, ok := node.(*ast.CallNode)
	if !ok {
		return false
	}
	name, ok := call.Callee.(*ast.IdentifierNode)
	return ok && name.Value == lookUpName
}

func isNil(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
}

func equals(field ast.Node, value bool) ast.Node {
	return &ast.BinaryNode{Operator: "==", Left: field, Right: &ast.BoolNode{Value: value}}
}
