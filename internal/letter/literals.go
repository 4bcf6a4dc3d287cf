package letter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// lenientLiterals rewrites an expression so that a duration may have days, and so that a header which is compared with
// a number may be numeric text. Many frameworks send their counters as text.
type lenientLiterals struct{ err error }

var days = regexp.MustCompile(`[0-9.]+d`)

func (l *lenientLiterals) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if n.Name != "duration" || len(n.Arguments) != 1 {
			return
		}
		if text, ok := n.Arguments[0].(*ast.StringNode); ok {
			text.Value = days.ReplaceAllStringFunc(text.Value, func(d string) string {
				if count, err := strconv.ParseFloat(d[:len(d)-1], 64); err == nil {
					return strconv.FormatFloat(24*count, 'f', -1, 64) + "h"
				}
				return d
			})
			if _, err := time.ParseDuration(text.Value); err != nil {
				l.err = fmt.Errorf(`%q is not a duration such as "90s", "2h30m" or "7d"`, text.Value)
			}
		}
	case *ast.BinaryNode:
		if slices.Contains(comparisons, n.Operator) {
			readAsNumber(n.Left, n.Right)
			readAsNumber(n.Right, n.Left)
		}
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
