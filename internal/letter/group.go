package letter

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/errtext"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// Grouping gives each letter the value that it is grouped by.
type Grouping func(*Letter) string

// The bytes of error texts whose causes a Grouping remembers, and what an entry costs besides its text.
const mostCached, cacheEntrySize = 1 << 20, 128

// NewGrouping takes a field, such as origin, headers.x-tenant or json.user.id,
// or any expression. Errors are grouped with their ids and numbers left out. It gives no redacted value.
func NewGrouping(field string) (Grouping, error) {
	if field == "error" {
		seen, size := map[string]string{}, 0
		return func(l *Letter) string {
			text := l.Shown().ErrorText()
			cause, ok := seen[text]
			if !ok {
				if size += len(text) + cacheEntrySize; size > mostCached {
					seen, size = map[string]string{}, 0
				}
				cause = errtext.Normalize(text)
				seen[text] = cause
			}
			return cause
		}, nil
	}
	source := field
	if field == "retries" || field == "age" || field == "died" {
		source = field + " != nil ? " + field + " : nil"
	}
	if name, ok := strings.CutPrefix(field, "headers."); ok && strings.Contains(name, "-") { // not a subtraction
		source = "headers[" + strconv.Quote(name) + "]"
	}
	e, err := compile(source, false)
	if err != nil {
		return nil, problem.New(problem.Usage, "cannot group by %q: %w", field, err).
			Then("Use error, origin, reason, key, headers.NAME, json.PATH or another of: %s", Fields)
	}
	return func(l *Letter) string {
		value, unreadable, err := e.evaluate(l.Shown())
		if failure, ok := errors.AsType[*payload.FormatError](unreadable); ok && value == nil {
			return fmt.Sprintf("(the %s body cannot be decoded to give this field)", failure.Format)
		} else if errors.Is(unreadable, payload.ErrBinary) && value == nil {
			return "(the body is binary, in no format that is recognised)"
		}
		return groupValue(value, err)
	}, nil
}

// longestValue bounds the value of a group. A longer one ends in a digest of the whole.
const longestValue = 64 << 10

func groupValue(value any, err error) string {
	if undecoded, ok := errors.AsType[undecodedError](err); ok {
		if _, refused := errors.AsType[*payload.TooLargeError](undecoded); refused {
			return "(the body is too large to decode; raise --max-body)"
		}
		return "(the body is damaged, and cannot be decoded)"
	}
	if err != nil {
		return ""
	}
	var text string
	switch v := value.(type) {
	case nil:
	case string:
		text = v
	case time.Time:
		text = human.Time(v)
	case map[string]any, []any:
		doc, _ := json.Marshal(value)
		text = string(doc)
	default:
		text = fmt.Sprint(value)
	}
	if len(text) <= longestValue {
		return strings.Clone(text) // It may be a part of a body, and would keep all of that.
	}
	digest := sha256.New()
	for rest := text; rest != ""; rest = rest[min(len(rest), longestValue):] {
		digest.Write([]byte(rest[:min(len(rest), longestValue)]))
	}
	return fmt.Sprintf("%s... #%.8x", strings.ToValidUTF8(text[:longestValue], ""), digest.Sum(nil))
}
