package topology

import (
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// verdict is ordered, so that "all" is a minimum and "any" a maximum.
type verdict int

const (
	no    verdict = iota
	maybe         // the management API hides the type that would decide it
	yes
)

// conditions returns the arguments of a headers binding that are compared,
// and whether one match is enough.
func conditions(arguments amqp.Table) (compared amqp.Table, anyOne bool) {
	mode, withX := strings.CutSuffix(message.Text(arguments["x-match"]), "-with-x")
	compared = amqp.Table{}
	for name, value := range arguments {
		if name != "x-match" && (withX || !strings.HasPrefix(name, "x-")) {
			compared[name] = value
		}
	}
	return compared, mode == "any"
}

func (t *Topology) matchHeaders(arguments, headers amqp.Table) verdict {
	compared, anyOne := conditions(arguments)
	least, most := yes, no
	for name, want := range compared {
		v := t.matchHeader(name, want, headers)
		least, most = min(least, v), max(most, v)
	}
	if anyOne {
		return most
	}
	return least
}

// matchHeader compares a header with a binding's value as the management API shows it.
func (t *Topology) matchHeader(name string, want any, headers amqp.Table) verdict {
	got, present := headers[name]
	if !present || name == "BCC" { // the broker removes BCC before it routes
		return no
	}
	same := false
	switch want := want.(type) {
	case nil:
		same = true
	case string:
		// The API shows a void value, which matches any, as this string.
		same = isText(got) && message.Text(got) == want
		if !same && want == "undefined" {
			return maybe
		}
	case bool:
		same = got == want
	case int64, float64:
		return t.matchNumber(want, got)
	default:
		switch got.(type) {
		case amqp.Table, []any, amqp.Decimal:
			return maybe
		}
	}
	if same {
		return yes
	}
	return no
}

func isText(v any) bool {
	switch v.(type) {
	case string, []byte:
		return true
	}
	return false
}

// matchNumber ignores an integer's width. From 3.13, 1 is no longer 1.0.
func (t *Topology) matchNumber(want, got any) verdict {
	switch value := got.(type) {
	case time.Time:
		return maybe
	case float32:
		got = float64(value)
	case float64:
	default:
		n, ok := message.Int(got)
		if !ok || isText(got) {
			return no
		}
		got = n
	}
	wantWhole, wantOK := message.Int(want)
	gotWhole, gotOK := message.Int(got)
	if want == got || wantOK && gotOK && wantWhole == gotWhole && !t.version.AtLeast(3, 13) {
		return yes
	}
	return no
}
