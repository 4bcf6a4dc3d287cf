// Package redrive changes queues: it sends dead letters back to where they
// failed, drops them into a backup, and imports files. A plan comes first. A
// message leaves its queue only once its copy is confirmed or synced, and every
// run keeps a journal.
package redrive

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// Request says which messages go where, and how fast.
type Request struct {
	inspect.Request
	// Scope, if it names queues or has Dead set, takes the place of Queue. Limit, Rate and Canary apply to the whole.
	Scope inspect.Scope

	Drop bool          // to a backup, and nowhere else
	File io.ReadSeeker // messages to import, or an open folder of them; Queue is then its name

	// Without a target, each message goes to its origin, or from a retry lane to where it would have gone.
	Restore             bool // each message of File goes back to the queue and the vhost that it was read from
	ToQueue, ToExchange string
	Key                 string // with ToExchange; the default is each message's own
	EmptyKey            bool   // publish with the routing key "", and not with each message's own

	Rate       float64 // messages a second
	MaxDepth   int
	Canary     int
	CanaryWait time.Duration // the default is 10 seconds

	SetHeaders                        map[string]string
	KeepRetries, Verbatim, MoveUserID bool
	Body                              []byte // replaces the body of the one selected message
	Transform                         string // a jq program that changes each body
	SkipSent                          bool   // leave out what an earlier run has imported, or left in doubt

	Reason  string // for the journal
	Context string // for the journal; the default is the context that the client came from

	sequel     *sequel          // from Resume or Undo
	takingBack *sentCopies      // from Undo
	message    *message.Message // from Publish
}

// action is the command that a Request stands for.
type action string

const (
	redriving  action = "redrive"
	dropping   action = "drop"
	importing  action = "import"
	undoing    action = "undo"
	publishing action = "publish"
)

// verbs begin the title of a plan and that of its result.
func (r Request) verbs() (planned, done string) {
	switch {
	case r.takingBack != nil:
		return "Take back", "Took back"
	case r.action() == undoing:
		return "Restore", "Restored"
	case r.message != nil:
		return "Publish", "Published"
	case r.Drop:
		return "Drop", "Dropped"
	case r.File != nil:
		return "Import", "Imported"
	}
	return "Redrive", "Moved"
}

func (r Request) action() action {
	switch {
	case r.sequel != nil && r.sequel.undoes != "":
		return undoing
	case r.message != nil:
		return publishing
	case r.Drop:
		return dropping
	case r.File != nil:
		return importing
	}
	return redriving
}

func (r Request) hasKey() bool { return r.Key != "" || r.EmptyKey }

// order is the request as the planner needs it.
func (r Request) order(c *broker.Client, source *scan.Source, run string) planner.Order {
	return planner.Order{
		Run: run, User: c.User(), Source: source.Name, Copies: source.Copies(), FromFile: r.File != nil,
		AsIs: r.message != nil, Drop: r.Drop, ToQueue: r.ToQueue, ToExchange: r.ToExchange,
		Key:        opt.Opt[string]{Value: r.Key, Known: r.hasKey()},
		Frameworks: source.Parser.Frameworks, SetHeaders: r.SetHeaders, Body: r.Body,
		KeepRetries: r.KeepRetries, Verbatim: r.Verbatim, MoveUserID: r.MoveUserID,
		Canary: r.Canary > 0, MaxDepth: r.MaxDepth > 0,
	}
}

func (r Request) check() error {
	usage := func(format string, args ...any) error { return problem.New(problem.Usage, format, args...) }
	switch {
	case r.ToQueue != "" && r.ToExchange != "":
		return usage("give --to-queue or --to-exchange, not both")
	case r.Restore && (r.File == nil || r.ToQueue != "" || r.ToExchange != ""):
		return usage("--restore puts each message of a file back where it was, so it takes no target")
	case r.Transform != "" && (r.Drop || r.Body != nil):
		return usage("a transform goes with neither a drop nor an edited body")
	case r.hasKey() && r.ToExchange == "":
		return usage("--key needs --to-exchange")
	case max(len(r.ToQueue), len(r.ToExchange), len(r.Key)) > planner.MaxName:
		return usage("a queue, an exchange or a routing key has at most %d bytes", planner.MaxName)
	case r.Rate < 0 || math.IsNaN(r.Rate) || r.MaxDepth < 0 || r.Canary < 0 || r.CanaryWait < 0:
		return usage("--rate, --max-depth, --canary and --canary-wait cannot be negative")
	}
	for name := range r.SetHeaders {
		switch {
		case name == "" || len(name) > planner.MaxName:
			return usage("--set-header needs a name of 1 to %d bytes", planner.MaxName)
		case name == "CC" || name == "BCC":
			return usage("--set-header cannot set %s: it would deliver to more queues", name)
		case strings.HasPrefix(name, "x-bolthole-"):
			return usage("--set-header cannot set %s: bolthole writes it", name)
		}
	}
	return nil
}

// Check reports a request that is wrong, or whose source is missing. It reads no message from a queue.
func (r Request) Check(ctx context.Context, c *broker.Client) error {
	p := newPlan(c, r)
	if err := p.findSources(ctx); err != nil || len(p.parts) != 1 || p.several {
		return err
	}
	_, err := p.parts[0].req.open(ctx, c)
	return err
}

// open looks up the source of a request that has only one. It reads no message from a queue.
func (r Request) open(ctx context.Context, c *broker.Client) (*scan.Source, error) {
	if r.File != nil {
		return scan.OpenFile(ctx, c, r.Queue, r.File, r.Request)
	}
	source, err := scan.OpenQueue(ctx, c, r.Request)
	if err == nil && r.Drop && source.Copies() {
		return nil, problem.New(problem.Refused,
			"cannot drop from %s: it is a stream, which only its retention shortens", r.Queue)
	}
	if err == nil && r.takingBack != nil && source.Copies() {
		return nil, problem.New(problem.Refused, "cannot take copies back from %s: it is a stream", r.Queue)
	}
	return source, err
}

// target says in a few words where the messages are sent.
func (r Request) target() string {
	switch {
	case r.Drop:
		return "backup"
	case r.Restore, r.action() == undoing:
		return "where they were"
	case r.message != nil:
		return "exchange " + cmp.Or(r.message.Exchange, "amq.default") + " with key " + strconv.Quote(r.message.Key)
	case r.ToQueue != "":
		return "queue " + r.ToQueue
	case r.hasKey():
		return "exchange " + r.ToExchange + " with key " + strconv.Quote(r.Key)
	case r.ToExchange != "":
		return "exchange " + r.ToExchange
	}
	return "origin"
}

// command is the command line that makes this request.
func (r Request) command(c *broker.Client) string {
	if r.sequel != nil {
		return r.sequel.command(r, c.CommandFlags())
	}
	var flags []string
	add := func(set bool, flag ...string) {
		if set {
			flags = append(flags, flag...)
		}
	}
	scope := r.scope()
	if scope.AllVhosts {
		c = c.InVhost(broker.AllVhosts)
	}
	add(scope.Dead, "--dead")
	add(c.Vhost() == broker.AllVhosts, "--all-vhosts")
	add(true, r.Flags()...)
	add(r.Restore, "--restore")
	add(r.ToQueue != "", "--to-queue", r.ToQueue)
	add(r.ToExchange != "", "--to-exchange", r.ToExchange)
	add(r.hasKey(), "--key", r.Key)
	add(r.Rate > 0, "--rate", formatRate(r.Rate))
	add(r.MaxDepth > 0, "--max-depth", strconv.Itoa(r.MaxDepth))
	add(r.Canary > 0, "--canary", strconv.Itoa(r.Canary))
	add(r.Canary > 0 && r.CanaryWait > 0, "--canary-wait", r.CanaryWait.String())
	for _, name := range slices.Sorted(maps.Keys(r.SetHeaders)) {
		add(true, "--set-header", name+"="+r.SetHeaders[name])
	}
	add(r.Transform != "", "--transform", r.Transform)
	add(r.SkipSent, "--skip-sent")
	add(r.KeepRetries, "--keep-retries")
	add(r.Verbatim, "--verbatim")
	add(r.MoveUserID, "--move-user-id")
	add(r.Reason != "", "--reason", r.Reason)
	flags = append(flags, c.CommandFlags()...)
	words := []string{"bolthole", string(r.action())}
	if slices.ContainsFunc(scope.Queues, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		return safe.Command(slices.Concat(words, flags, []string{"--"}, scope.Queues)...) // else it would be a flag
	}
	return safe.Command(slices.Concat(words, scope.Queues, flags)...)
}

func formatRate(rate float64) string { return strconv.FormatFloat(rate, 'f', -1, 64) }
