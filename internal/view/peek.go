package view

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// Peek is what one read covered. JSON adds its groups and its messages, which are written as they come.
type Peek struct {
	Versioned
	Queue    opt.Opt[string] `json:"queue"` // unless several were asked for
	Scanned  int             `json:"scanned"`
	Matched  int             `json:"matched"`
	Complete bool            `json:"complete"`
	Renewed  int             `json:"renewed"`
	Undated  int             `json:"undated"`
	Warnings []string        `json:"warnings"`
	Effects  effect.List     `json:"effects"`
	Error    opt.Opt[string] `json:"error"` // what ended the read
	Queues   []scan.Coverage `json:"queues"`

	allVhosts bool
}

// Group is the messages that share a value. JSON adds their ids.
type Group struct {
	Value  opt.Opt[string]    `json:"value"`
	Count  int                `json:"count"`
	Oldest opt.Opt[time.Time] `json:"oldest"`
}

// Message is a letter as JSON gives it, up to its body.
type Message struct {
	ID          string             `json:"id"`
	Queue       string             `json:"queue"`
	Vhost       string             `json:"vhost"`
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
	Matches     []letter.Hit       `json:"matches,omitempty"` // of find
}

// PeekOf sums up a read, which ended with err.
func PeekOf(scope scan.Scope, s scan.Report, queues []scan.Coverage, err error) Peek {
	p := Peek{
		Scanned: s.Scanned, Matched: s.Matched, Complete: s.Complete, Renewed: s.Renewed, Undated: s.Undated,
		Warnings: append([]string{}, s.Warnings...), Effects: append(effect.List{}, s.Did...),
		Queues: queues, allVhosts: scope.AllVhosts,
	}
	if !scope.Several() {
		p.Queue = opt.Some(scope.Queues[0])
	}
	if _, cause := effect.Split(err); cause != nil {
		p.Error = opt.Some(cause.Error())
	}
	return p
}

// MessageOf describes a letter. It does not decode the body.
func MessageOf(l *letter.Letter) Message {
	f := l.Failure
	m := Message{
		ID: l.ID, Queue: l.Queue, Vhost: l.Vhost, MessageID: l.Message.MessageId, Exchange: l.Exchange, Key: l.Key,
		Origin: UnlessZero(l.Origin), Reason: UnlessZero(string(l.Reason)), DiedAt: UnlessZero(l.DiedAt.UTC()),
		Framework: UnlessZero(f.Framework), Error: UnlessZero(l.ErrorText()), ErrorType: UnlessZero(f.ErrorType),
		Stack:   UnlessZero(f.Stack),
		Retries: opt.Opt[int64]{Value: f.Retries, Known: f.HasRetries}, Redrives: l.Redrives,
		ReturnsLeft: l.ReturnsLeft, Offset: l.Offset,
		Deaths: l.Deaths, Properties: l.Message.Properties(), Headers: message.Plain(l.Message.Headers),
		Size: l.Size(),
	}
	for name, value := range m.Properties {
		m.Properties[name] = message.Plain(value)
	}
	return m
}
