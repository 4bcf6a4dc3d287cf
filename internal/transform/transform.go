// Package transform changes JSON bodies with a jq program, and leaves what the program does not touch as it was
// written.
package transform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/bolthole-dev/bolthole/internal/errtext"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

const (
	// longestRun is how long a program may work on one body. After mostTimeouts it is not run again, since it would
	// otherwise keep a whole queue held.
	longestRun   = 5 * time.Second
	mostTimeouts = 3
	// largestResult is the broker's default max_message_size from 3.8 to 3.13, which no later default exceeds.
	largestResult = 128 << 20
)

// Program is a compiled jq program. It sees only the body: no variable, file or further input.
type Program struct {
	code     *gojq.Code
	timeouts atomic.Int32
}

// Compile checks a program. Its error is one of usage.
func Compile(source string) (*Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, problem.New(problem.Usage, "the transform is empty").Then("Leave it out to keep each body.")
	}
	query, err := gojq.Parse(source)
	if located, ok := errors.AsType[*gojq.ParseError](err); ok {
		err = fmt.Errorf("%w, after %d bytes", err, located.Offset)
	}
	p := &Program{}
	if err == nil {
		p.code, err = gojq.Compile(query)
	}
	if err != nil {
		return nil, problem.New(problem.Usage, "bad transform: %w", err).
			Then(`It is a jq program, such as:  .amount |= tonumber | del(.debug)`)
	}
	return p, nil
}

// Apply returns a letter's new body, compressed as the old one was, or nil if nothing changes. The error's text is
// the same for letters that fail alike, so that a plan can count them.
func (p *Program) Apply(l *letter.Letter) ([]byte, error) {
	doc, err := l.Decode()
	if err != nil {
		return nil, err
	}
	defer doc.Close()
	switch format, err := doc.Format(); {
	case format.Converted():
		return nil, fmt.Errorf("the body is %s, and only JSON can be written back", format)
	case err != nil:
		return nil, payload.ErrNotJSON
	}
	text := bytes.TrimPrefix(doc.Bytes, []byte("\ufeff"))
	if !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, errors.New("an object in the body has a name twice, and a transform would lose one value")
	}
	tree, err := doc.Exact()
	if err != nil {
		return nil, err
	}
	result, err := p.run(tree, l.Redacted())
	if err != nil {
		return nil, err
	}
	changed, err := rewrite(text, result)
	if err != nil || bytes.Equal(changed, text) {
		return nil, err
	}
	if mark := doc.Bytes[:len(doc.Bytes)-len(text)]; len(mark) > 0 {
		changed = append(bytes.Clone(mark), changed...)
	}
	return payload.Compress(l.Compression(), changed), nil
}

var errTooSlow = fmt.Errorf("it does not end within %s", longestRun)

// run returns the program's one result. jq's errors quote values, so with discreet they are not passed on.
func (p *Program) run(body any, discreet bool) (any, error) {
	if p.timeouts.Load() >= mostTimeouts {
		return nil, errTooSlow
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestRun)
	defer cancel()
	var values []any
	for results := p.code.RunWithContext(ctx, body); len(values) < 2; {
		value, more := results.Next()
		err, failed := value.(error)
		switch {
		case !more && len(values) == 0:
			return nil, errors.New("it gives no value")
		case !more:
			return values[0], nil
		case !failed:
			values = append(values, value)
		case ctx.Err() != nil:
			p.timeouts.Add(1)
			return nil, errTooSlow
		case discreet:
			return nil, errors.New("jq gives an error, which is not shown since it may quote a redacted value")
		default:
			return nil, fmt.Errorf("%.160s", errtext.Normalize(err.Error()))
		}
	}
	return nil, errors.New("it gives more than one value")
}
