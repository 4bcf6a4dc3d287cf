package letter

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Fields names what an expression sees.
const Fields = "id, queue, vhost, key, exchange, origin, reason, deaths, retries, redrives, error, cause, age, " +
	"size, framework, message_id, correlation_id, app_id, user_id, reply_to, content_type, type, priority, " +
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
}

// expression is a compiled expression. It knows the names that it uses, so that a body is decoded only if needed.
type expression struct {
	program *vm.Program
	names   map[string]bool
}

func compile(source string, condition bool) (*expression, error) {
	missing := &missingFields{names: map[string]bool{}, conditional: map[any]*presentComparison{}}
	literals := &lenientLiterals{}
	options := []expr.Option{
		expr.Env(environment{}), expr.DisableBuiltin("type"), expr.Function(lookUpName, lookUp), expr.Patch(missing),
		expr.Patch(literals),
	}
	if condition {
		options = append(options, expr.AsBool())
	}
	program, err := expr.Compile(source, options...)
	if err = cmp.Or(err, literals.err); err != nil {
		return nil, err
	}
	return &expression{program: program, names: missing.names}, nil
}

// evaluate returns the expression's value. If the body is not JSON, the field json is missing, and unreadable says why.
func (e *expression) evaluate(l *Letter) (value any, unreadable, err error) {
	env := environment{
		ID: l.ID, MessageID: l.Message.MessageId, Key: l.Key, Exchange: l.Exchange, Origin: l.Origin,
		Reason: string(l.Reason), Deaths: int(l.DeathCount()), Retries: int(l.Failure.Retries),
		Redrives: int(l.Redrives),
		Error:    l.ErrorText(), Size: len(l.Message.Body), Type: l.Message.Type, Framework: l.Failure.Framework,
		HasRetries: l.Failure.HasRetries, Queue: l.Queue, Vhost: l.Vhost,
		CorrelationID: l.Message.CorrelationId, AppID: l.Message.AppId, UserID: l.Message.UserId,
		ReplyTo: l.Message.ReplyTo, ContentType: l.Message.ContentType, Priority: int(l.Message.Priority),
	}
	if e.names["cause"] {
		env.Cause = l.Cause()
	}
	env.HasAge = !l.DiedAt.IsZero()
	if env.HasAge {
		env.Age = time.Since(l.DiedAt)
	}
	if e.names["headers"] {
		env.Headers = message.Plain(l.Message.Headers).(map[string]any)
	}
	if e.names["body"] || e.names["json"] {
		body, err := l.Body()
		if err != nil {
			return nil, nil, err
		}
		if e.names["body"] {
			env.Body = string(body)
		}
		if e.names["json"] {
			env.JSON, unreadable = parseJSON(body)
		}
	}
	value, err = expr.Run(e.program, env)
	if located, ok := errors.AsType[*file.Error](err); ok {
		first, _, _ := strings.Cut(located.Message, "\n")
		err = errors.New(first)
	}
	return value, unreadable, err
}
