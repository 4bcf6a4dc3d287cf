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
		if name, ok := args[1].(string); ok && len(args) > 2 { // see literals
			return asNumber(container[name]), nil
		} else if ok {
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
// it. Comparing with nil or "", or using ??, still asks about absence.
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
		if root, ok := n.Node.(*ast.IdentifierNode); !n.Method &&
			(isField(n.Node) || ok && (root.Value == "json" || root.Value == "headers")) {
			ast.Patch(node, &ast.CallNode{
				Callee: &ast.IdentifierNode{Value: lookUpName}, Arguments: []ast.Node{n.Node, n.Property},
			})
		}
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" { // "not in" and "not contains" arrive like this too
			ast.Patch(node, m.negate(m.flag(n.Node)))
		}
	case *ast.BinaryNode:
		switch {
		case opposites[n.Operator] != "":
			n.Left, n.Right = m.flag(n.Left), m.flag(n.Right)
		case !slices.Contains(comparisons, n.Operator), isEmpty(n.Right) && !isField(n.Left):
		case isNil(n.Right) && presence(n.Left) != nil && (n.Operator == "==" || n.Operator == "!="):
			ast.Patch(node, equals(presence(n.Left), n.Operator == "!="))
		case !isNil(n.Left) && presence(n.Left, n.Right) != nil:
			ast.Patch(node, m.guard(presence(n.Left, n.Right), n))
		}
	}
}

func (m *missingFields) guard(present, test ast.Node) ast.Node {
	both := &ast.BinaryNode{Operator: "&&", Left: present, Right: test}
	m.guards[both] = &guarded{present: present, test: test}
	return both
}

// flag makes a condition of a field that stands alone.
func (m *missingFields) flag(node ast.Node) ast.Node {
	if isField(node) {
		return m.guard(presence(node), equals(node, true))
	}
	return node
}

var opposites = map[string]string{"&&": "||", "and": "||", "||": "&&", "or": "&&"}

// negate moves a "not" inwards to the comparisons, and leaves their guards as they are.
func (m *missingFields) negate(node ast.Node) ast.Node {
	if g := m.guards[node]; g != nil {
		return m.guard(g.present, &ast.UnaryNode{Operator: "!", Node: g.test})
	}
	if n, ok := node.(*ast.BinaryNode); ok && opposites[n.Operator] != "" {
		return &ast.BinaryNode{Operator: opposites[n.Operator], Left: m.negate(n.Left), Right: m.negate(n.Right)}
	}
	return &ast.UnaryNode{Operator: "!", Node: node}
}

// presence is a test that every field the values are computed from is there; nil if there are none.
func presence(values ...ast.Node) (all ast.Node) {
	for _, value := range values {
		var present ast.Node
		switch n := value.(type) {
		case *ast.IdentifierNode:
			switch n.Value {
			case "age", "retries":
				present = &ast.IdentifierNode{Value: "$has_" + n.Value}
			case "origin", "reason", "error", "framework", "message_id", "type":
				present = &ast.BinaryNode{
					Operator: "!=", Left: &ast.IdentifierNode{Value: n.Value}, Right: &ast.StringNode{},
				}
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

func isEmpty(node ast.Node) bool {
	text, ok := node.(*ast.StringNode)
	return ok && text.Value == ""
}

func equals(field ast.Node, value bool) ast.Node {
	return &ast.BinaryNode{Operator: "==", Left: field, Right: &ast.BoolNode{Value: value}}
}
