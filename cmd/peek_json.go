package cmd

import (
	"time"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

type peekResult struct {
	versioned
	Queue    string        `json:"queue"`
	Scanned  int           `json:"scanned"`
	Matched  int           `json:"matched"`
	Complete bool          `json:"complete"`
	Renewed  int           `json:"renewed"`
	Warnings []string      `json:"warnings"`
	Effects  effect.List   `json:"effects"`
	Groups   []groupResult `json:"groups,omitzero"`
	Messages []peekMessage `json:"messages"`
}

type groupResult struct {
	Value  opt.Opt[string]    `json:"value"`
	Count  int                `json:"count"`
	Oldest opt.Opt[time.Time] `json:"oldest"`
	IDs    []string           `json:"ids"`
}

type peekMessage struct {
	ID          string             `json:"id"`
	MessageID   string             `json:"message_id"`
	Exchange    string             `json:"exchange"`
	Key         string             `json:"routing_key"`
	Origin      opt.Opt[string]    `json:"origin"`
	Reason      opt.Opt[string]    `json:"reason"`
	DiedAt      opt.Opt[time.Time] `json:"died_at"`
	Framework   opt.Opt[string]    `json:"framework"`
	Error       opt.Opt[string]    `json:"error"`
	ErrorType   opt.Opt[string]    `json:"error_type"`
	Stack       opt.Opt[string]    `json:"stack"`
	Retries     opt.Opt[int64]     `json:"retries"`
	Redrives    int64              `json:"redrives"`
	ReturnsLeft opt.Opt[int64]     `json:"returns_left"`
	Offset      opt.Opt[int64]     `json:"offset"`
	Deaths      []message.Death    `json:"deaths"`
	Properties  map[string]any     `json:"properties"`
	Headers     any                `json:"headers"`
	Size        int                `json:"size"`
	Body        opt.Opt[string]    `json:"body"`
	BodyBase64  []byte             `json:"body_base64,omitempty"`
	BodyError   string             `json:"body_error,omitempty"`
}

// unlessZero is null in JSON for "" and its like.
func unlessZero[T comparable](value T) opt.Opt[T] {
	var zero T
	return opt.Opt[T]{Value: value, Known: value != zero}
}

func newPeekResult(s *inspect.Snapshot, letters []*letter.Letter, groups []letter.Group) peekResult {
	r := peekResult{
		Queue: s.Queue.Name, Scanned: s.Scanned, Matched: s.Matched, Complete: s.Complete, Renewed: s.Renewed,
		Warnings: append([]string{}, s.Warnings...), Effects: append(effect.List{}, s.Did...),
		Messages: make([]peekMessage, len(letters)),
	}
	for i, l := range letters {
		r.Messages[i] = newPeekMessage(l)
	}
	if groups != nil {
		r.Groups = make([]groupResult, len(groups))
	}
	for i, g := range groups {
		r.Groups[i] = groupResult{Value: unlessZero(g.Value), Count: len(g.Letters), Oldest: unlessZero(g.Oldest.UTC())}
		for _, l := range g.Letters {
			r.Groups[i].IDs = append(r.Groups[i].IDs, l.ID)
		}
	}
	return r
}

func newPeekMessage(l *letter.Letter) peekMessage {
	f := l.Failure
	m := peekMessage{
		ID: l.ID, MessageID: l.Message.MessageId, Exchange: l.Exchange, Key: l.Key,
		Origin: unlessZero(l.Origin), Reason: unlessZero(string(l.Reason)), DiedAt: unlessZero(l.DiedAt.UTC()),
		Framework: unlessZero(f.Framework), Error: unlessZero(l.ErrorText()), ErrorType: unlessZero(f.ErrorType), Stack: unlessZero(f.Stack),
		Retries: opt.Opt[int64]{Value: f.Retries, Known: f.HasRetries}, Redrives: l.Redrives, ReturnsLeft: l.ReturnsLeft, Offset: l.Offset,
		Deaths: l.Deaths, Properties: l.Message.Properties(), Headers: message.Plain(l.Message.Headers), Size: len(l.Message.Body),
	}
	for name, value := range m.Properties {
		m.Properties[name] = message.Plain(value)
	}
	body, err := l.Body()
	if err != nil {
		m.BodyError = err.Error()
	}
	if utf8.Valid(body) {
		m.Body = opt.Some(string(body))
	} else {
		m.BodyBase64 = body
	}
	return m
}
