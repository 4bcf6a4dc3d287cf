package letter

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Fields names what an expression sees.
const Fields = "id, queue, vhost, key, exchange, origin, reason, deaths, retries, redrives, error, cause, died, " +
	"age, size, framework, message_id, correlation_id, app_id, user_id, reply_to, content_type, type, priority, " +
	"headers, body, json"

type environment struct {
	ID            string         `expr:"id"`
	MessageID     string         `expr:"message_id"`
	Key           string         `expr:"key"`
	Exchange      string         `expr:"exchange"`
	Origin        string         `expr:"origin"`
	Reason        string         `expr:"reason"`
	Deaths        int            `expr:"deaths"`
	Retries       int            `expr:"retries"`
	HasRetries    bool           `expr:"$has_retries"`
	Redrives      int            `expr:"redrives"`
	Error         string         `expr:"error"`
	Age           time.Duration  `expr:"age"`
	HasAge        bool           `expr:"$has_age"`
	Died          time.Time      `expr:"died"`
	Size          int            `expr:"size"`
	Type          string         `expr:"type"`
	Framework     string         `expr:"framework"`
	Queue         string         `expr:"queue"`
	Vhost         string         `expr:"vhost"`
	Cause         string         `expr:"cause"`
	CorrelationID string         `expr:"correlation_id"`
	AppID         string         `expr:"app_id"`
	UserID        string         `expr:"user_id"`
	ReplyTo       string         `expr:"reply_to"`
	ContentType   string         `expr:"content_type"`
	Priority      int            `expr:"priority"`
	Headers       map[string]any `expr:"headers"`
	Body          string         `expr:"body"`
	JSON          any            `expr:"json"`

	Mentions func(text string) (bool, error) `expr:"mentions"`
}

// mentionsName is the function that searches a whole letter, as find does.
const mentionsName = "mentions"

var errUndated = errors.New("it has no known time of death")

// undecodedError says that an expression needs a body which was refused or is damaged.
type undecodedError struct{ error }

func (e undecodedError) Unwrap() error { return e.error }

// expression is a compiled expression. It knows the names that it uses, so that a body is decoded only if needed.
type expression struct {
	program   *vm.Program
	names     map[string]bool
	body      bodyUse
	searches  map[string]*Search // by the text that mentions is given
	needsTime bool               // it uses died, and does not ask whether that is missing
}

// textOrDashedHeader matches a header such as headers.x-tenant, and the texts in which that is not one.
var textOrDashedHeader = regexp.MustCompile(
	`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|[\w.]*headers\.\w+-[A-Za-z][\w.-]*`)

// quoteDashedHeaders keeps headers.x-tenant from being read as a subtraction.
func quoteDashedHeaders(source string) string {
	return textOrDashedHeader.ReplaceAllStringFunc(source, func(match string) string {
		if name, ok := strings.CutPrefix(match, "headers."); ok && !strings.Contains(name, ".") {
			return `headers["` + name + `"]`
		}
		return match
	})
}

func compile(source string, condition bool) (*expression, error) {
	source = quoteDashedHeaders(source)
	missing := &missingFields{names: map[string]bool{}, conditional: map[any]*presentComparison{}}
	literals := &lenientLiterals{searches: map[string]*Search{}}
	options := []expr.Option{
		expr.Env(environment{}), expr.DisableBuiltin("type"), expr.Function(lookUpName, lookUp), expr.Patch(missing),
		expr.Patch(literals),
	}
	if condition {
		options = append(options, expr.AsBool())
	}
	program, err := expr.Compile(source, options...)
	if err = cmp.Or(literals.err, err); err != nil {
		return nil, err
	}
	return &expression{
		program: program, names: missing.names, body: bodyUseOf(source), searches: literals.searches,
		needsTime: missing.names["died"] && !missing.asksIfDated,
	}, nil
}

// evaluate returns the expression's value. If json or died is missing where it is needed, unreadable says why.
func (e *expression) evaluate(l *Letter) (value any, unreadable, err error) {
	env := environment{
		ID: l.ID, MessageID: l.Message.MessageId, Key: l.Key, Exchange: l.Exchange, Origin: l.Origin,
		Reason: string(l.Reason), Deaths: int(l.DeathCount()), Retries: int(l.Failure.Retries),
		Redrives: int(l.Redrives),
		Error:    l.ErrorText(), Size: l.Size(), Type: l.Message.Type, Framework: l.Failure.Framework,
		HasRetries: l.Failure.HasRetries, Queue: l.Queue, Vhost: l.Vhost,
		CorrelationID: l.Message.CorrelationId, AppID: l.Message.AppId, UserID: l.Message.UserId,
		ReplyTo: l.Message.ReplyTo, ContentType: l.Message.ContentType, Priority: int(l.Message.Priority),
	}
	if e.names["cause"] {
		env.Cause = l.Cause()
	}
	env.HasAge = !l.DiedAt.IsZero()
	if env.HasAge {
		env.Age, env.Died = time.Since(l.DiedAt), l.DiedAt.Truncate(time.Second).Local() // as screens show it
	}
	if e.names["headers"] {
		env.Headers = message.Plain(l.Message.Headers).(map[string]any)
	}
	if e.names[mentionsName] {
		env.Mentions = e.search(l)
	}
	unreadable, undecoded := e.body.run(l, func(body string, json any) {
		env.Body, env.JSON = body, json
		value, err = expr.Run(e.program, env)
	})
	if undecoded != nil {
		return nil, nil, undecodedError{undecoded}
	}
	if unreadable == nil && e.needsTime && !env.HasAge {
		unreadable = errUndated
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		first, _, _ := strings.Cut(located.Message, "\n")
		err = errors.New(first)
	}
	return value, unreadable, err
}

// search makes the expression's searches now, since none can decode the body while the expression has it open.
func (e *expression) search(l *Letter) func(string) (bool, error) {
	type outcome struct {
		found bool
		err   error
	}
	outcomes := make(map[string]outcome, len(e.searches))
	for text, search := range e.searches {
		found, _, err := search.match(l)
		outcomes[text] = outcome{found, err}
	}
	return func(text string) (bool, error) {
		o, made := outcomes[text]
		if !made {
			return false, errMentionsUsage
		}
		return o.found, o.err
	}
}
