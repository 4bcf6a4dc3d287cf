package letter

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Redaction is the fields whose values are hidden from people. A nil Redaction hides nothing.
type Redaction struct {
	body, headers []namePath
	plain         []string // of plainFields
}

// namePath leads into a body or the headers. Lists on the way are gone through, so it has no indexes.
type namePath []string

var plainFields = []string{"error", "key", "message_id", "correlation_id", "app_id", "user_id", "reply_to", "type"}

// pathStep matches .name, ["name"], and the brackets of a list.
var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]\s"',]+)|\[("(?:[^"\\]|\\.)*")\]|\['([^']*)'\]|\[(?:\d*|\*)\])`)

// NewRedaction takes fields as a filter spells them. Its error is one of usage.
func NewRedaction(fields []string) (*Redaction, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	r := &Redaction{}
	for _, field := range fields {
		field = strings.TrimSpace(field)
		root := field[:strings.IndexAny(field+".", ".[")]
		path, ok := parsePath(field[len(root):])
		switch {
		case ok && (root == "json" || field == "body"):
			r.body = append(r.body, path)
		case ok && root == "headers" && len(path) > 0:
			r.headers = append(r.headers, path, namePath{strings.Join(path, ".")}) // A header's name may have dots.
		case slices.Contains(plainFields, field):
			r.plain = append(r.plain, field)
		default:
			return nil, problem.New(problem.Usage, "cannot redact %.80q: it is not a field", field).
				Then("Name one field at a time: json.PATH, headers.NAME, body, or one of %s.",
					strings.Join(plainFields, ", "))
		}
	}
	return r, nil
}

func parsePath(text string) (path namePath, ok bool) {
	for text != "" {
		step := pathStep.FindStringSubmatch(text)
		if step == nil {
			return nil, false
		}
		quoted, err := strconv.Unquote(cmp.Or(step[2], `""`))
		if err != nil {
			return nil, false
		}
		if name := cmp.Or(step[1], quoted, step[3]); name != "" {
			path = append(path, name)
		}
		text = text[len(step[0]):]
	}
	return path, true
}

// covers reports whether a value is, or is within, the one that p names. Names match in any case, and * matches all.
func (p namePath) covers(path []payload.Step) bool {
	for _, step := range path {
		switch {
		case len(p) == 0:
			return true
		case step.Index >= 0:
		case p[0] == "*" || strings.EqualFold(p[0], string(step.Name)):
			p = p[1:]
		default:
			return false
		}
	}
	return len(p) == 0
}

func (r *Redaction) inBody(path []payload.Step) bool {
	return slices.ContainsFunc(r.body, func(p namePath) bool { return p.covers(path) })
}

// namesBodyFields reports whether a field can be found only in a body whose fields have names.
func (r *Redaction) namesBodyFields() bool {
	return slices.ContainsFunc(r.body, func(p namePath) bool {
		return len(p) > 0 && strings.Trim(p[0], "0123456789") != ""
	})
}

// within returns what is left of the paths that go through a member.
func within(paths []namePath, name string) (rest []namePath) {
	for _, p := range paths {
		if len(p) > 0 && (p[0] == "*" || strings.EqualFold(p[0], name)) {
			rest = append(rest, p[1:])
		}
	}
	return rest
}
