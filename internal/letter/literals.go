package letter

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// lenientLiterals rewrites an expression so that a duration may have days, a time is written as for --since, and a
// header which is compared with a number may be numeric text. Many frameworks send their counters as text.
type lenientLiterals struct {
	searches map[string]*Search // by the text that mentions is given
	err      error
}

var errMentionsUsage = errors.New(`mentions takes one text in quotes, such as mentions("48013")`)

func (l *lenientLiterals) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if text := soleText(n.Arguments); text != nil && n.Name == "duration" {
			d, err := human.ParseDuration(text.Value)
			text.Value, l.err = d.String(), cmp.Or(l.err, err)
		}
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); !ok || name.Value != mentionsName {
			return
		}
		if text := soleText(n.Arguments); text != nil && text.Value != "" {
			l.searches[text.Value] = NewSearch(text.Value)
		} else {
			l.err = errMentionsUsage
		}
	case *ast.BinaryNode:
		if slices.Contains(comparisons, n.Operator) {
			readAsNumber(n.Left, n.Right)
			readAsNumber(n.Right, n.Left)
			l.readAsTime(&n.Right, n.Left)
			l.readAsTime(&n.Left, n.Right)
		}
	}
}

// soleText is the argument of a call that has only one, if that is a text.
func soleText(arguments []ast.Node) *ast.StringNode {
	if len(arguments) != 1 {
		return nil
	}
	text, _ := arguments[0].(*ast.StringNode)
	return text
}

// readAsTime makes an instant of "text" or date("text"), if it is compared with died.
func (l *lenientLiterals) readAsTime(node *ast.Node, other ast.Node) {
	text, _ := (*node).(*ast.StringNode)
	if call, ok := (*node).(*ast.BuiltinNode); ok && call.Name == "date" {
		text = soleText(call.Arguments)
	}
	if text != nil && isDied(other) {
		at, err := human.ParseTime(text.Value, time.Now())
		l.err = cmp.Or(l.err, err)
		ast.Patch(node, &ast.ConstantNode{Value: at})
	}
}

// readAsNumber makes field read numeric text as a number, if field is a header and other is a number. See lookUp.
func readAsNumber(field, other ast.Node) {
	if _, number := other.(*ast.IntegerNode); !number || !isField(field) {
		return
	}
	call := field.(*ast.CallNode)
	if root, ok := call.Arguments[0].(*ast.IdentifierNode); ok && root.Value == "headers" && len(call.Arguments) == 2 {
		call.Arguments = append(call.Arguments, &ast.BoolNode{Value: true})
	}
}

func asNumber(value any) any {
	if n, ok := message.Int(value); ok {
		return n
	}
	return value
}
