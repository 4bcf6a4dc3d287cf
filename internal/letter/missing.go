package letter

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/bolthole-dev/bolthole/internal/message"
)

const lookUpName = "$field"

// lookUp is container[key], or nil if there is no such thing. A third argument, which readAsNumber adds, makes it read
// numeric text as a number.
func lookUp(args ...any) (any, error) {
	switch container := args[0].(type) {
	case map[string]any:
		if name, ok := args[1].(string); ok && len(args) > 2 {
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
	names       map[string]bool            // every identifier in the expression
	conditional map[any]*presentComparison // by the node that replaced the comparison
	asksIfDated bool                       // died is compared with nil
}

// presentComparison is a comparison that holds only where its fields are present.
type presentComparison struct{ present, test ast.Node }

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
			ast.Patch(node, m.negate(m.asCondition(n.Node)))
		}
	case *ast.BinaryNode:
		switch {
		case negatedOperators[n.Operator] != "":
			n.Left, n.Right = m.asCondition(n.Left), m.asCondition(n.Right)
		case !slices.Contains(comparisons, n.Operator), isEmpty(n.Right) && !isField(n.Left):
		case isNil(n.Right) && presence(n.Left) != nil && (n.Operator == "==" || n.Operator == "!="):
			m.asksIfDated = m.asksIfDated || isDied(n.Left)
			ast.Patch(node, equals(presence(n.Left), n.Operator == "!="))
		case !isNil(n.Left) && presence(n.Left, n.Right) != nil:
			ast.Patch(node, m.ifPresent(presence(n.Left, n.Right), n))
		}
	}
}

// ifPresent makes a test false wherever present is.
func (m *missingFields) ifPresent(present, test ast.Node) ast.Node {
	both := &ast.BinaryNode{Operator: "&&", Left: present, Right: test}
	m.conditional[both] = &presentComparison{present: present, test: test}
	return both
}

// asCondition turns a field that stands alone, as in json.paid && x, into a comparison with true.
func (m *missingFields) asCondition(node ast.Node) ast.Node {
	if isField(node) {
		return m.ifPresent(presence(node), equals(node, true))
	}
	return node
}

var negatedOperators = map[string]string{"&&": "||", "and": "||", "||": "&&", "or": "&&"}

// negate moves a "not" inwards to the comparisons, so that each is still false for a missing field.
func (m *missingFields) negate(node ast.Node) ast.Node {
	if c := m.conditional[node]; c != nil {
		return m.ifPresent(c.present, &ast.UnaryNode{Operator: "!", Node: c.test})
	}
	if n, ok := node.(*ast.BinaryNode); ok && negatedOperators[n.Operator] != "" {
		return &ast.BinaryNode{Operator: negatedOperators[n.Operator], Left: m.negate(n.Left), Right: m.negate(n.Right)}
	}
	return &ast.UnaryNode{Operator: "!", Node: node}
}

// presence builds a test that all the fields which the values use are there. It is nil if they use none that can be
// missing.
func presence(values ...ast.Node) (all ast.Node) {
	for _, value := range values {
		var present ast.Node
		switch n := value.(type) {
		case *ast.IdentifierNode:
			switch n.Value {
			case "age", "retries":
				present = &ast.IdentifierNode{Value: "$has_" + n.Value}
			case "died":
				present = &ast.IdentifierNode{Value: "$has_age"}
			case "origin", "reason", "error", "framework", "message_id", "type",
				"correlation_id", "app_id", "user_id", "reply_to", "content_type":
				present = &ast.BinaryNode{
					Operator: "!=", Left: &ast.IdentifierNode{Value: n.Value}, Right: &ast.StringNode{},
				}
			}
		case *ast.CallNode:
			if isField(n) {
				present = &ast.BinaryNode{Operator: "!=", Left: n, Right: &ast.NilNode{}}
			} else if method, ok := n.Callee.(*ast.MemberNode); ok { // as in died.Hour()
				present = presence(method.Node)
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

func isDied(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "died"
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
