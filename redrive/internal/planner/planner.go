// Package planner decides what becomes of a letter: a route, or a reason to stay.
// A letter stays unless the facts prove that its copy arrives and lasts; where
// they cannot tell, its original is saved first. The package is pure. For a fact
// that it lacks it returns a question, and is asked again once that is answered.
package planner

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// MaxName is the most bytes in an AMQP name, routing key or header name.
const MaxName = 255

// Order is the request that the planner carries out.
type Order struct {
	Run      string
	User     string // who publishes; "" is unknown
	Source   string
	Copies   bool // the source is a stream or a file, and keeps its messages
	FromFile bool
	AsIs     bool // each message is published as it is, to its own exchange with its own key
	Lane     bool // the source is a retry lane, whose messages are waiting to go on

	Drop                bool
	ToQueue, ToExchange string
	Key                 opt.Opt[string]

	Frameworks                        *framework.Reader
	SetHeaders                        map[string]string
	KeepRetries, Verbatim, MoveUserID bool
	Body                              []byte
	Canary                            bool // copies must name their run, so that they can be found
	MaxDepth                          bool // targets must be countable
}

// Given is what has been settled about a letter before its route is.
type Given struct {
	Stay    string
	Warning string
	Body    []byte // from a transform, if that has changed it

	// An undo returns a copy's Original to its queue. A Spare copy has none to return, and goes to the backup.
	Original *letter.Letter
	Spare    bool
}

// Move is what becomes of one letter. While it has Questions, its other fields are provisional.
type Move struct {
	Letter    *letter.Letter
	Questions []Question
	Stay      string // why it must stay

	Route             *Route
	Copy              message.Message // addressed; zero for a drop
	Changes, Warnings []string
	Backup            bool // the original is saved before it leaves
	Restores          bool // an import or an undo that puts a message back as it was
	home              bool // and in the queue that it was read from
}

// Planner decides by one set of facts. Answers may be added to them; after any other change, make a new Planner.
type Planner struct {
	order  Order
	facts  *Facts
	routes map[destination]*Route
}

// New returns a Planner.
func New(order Order, facts *Facts) *Planner {
	return &Planner{order: order, facts: facts, routes: map[destination]*Route{}}
}

var (
	toBackup    = &Route{Label: "a backup file, which is synced before any is removed"}
	spareCopies = &Route{Label: "a backup file, since their source has the original"}
)

// Publishes reports whether the letter is sent anywhere but to the backup.
func (m *Move) Publishes() bool { return m.Route != toBackup && m.Route != spareCopies }

// Decide plans one letter's move.
func (p *Planner) Decide(l *letter.Letter, given Given) Move {
	m := Move{Letter: l, Stay: given.Stay}
	var to destination
	switch back := given.Original; {
	case m.Stay != "":
	case p.order.Drop:
		m.Route, m.Backup = toBackup, true
	case given.Spare:
		m.Route, m.Backup = spareCopies, true
	case back != nil:
		m.Copy, m.Restores, m.home = back.Message, true, true
		to = destination{key: m.Copy.Key, queue: back.Queue}
	case p.order.AsIs:
		m.Copy, to = l.Message.Clone(), destination{exchange: l.Message.Exchange, key: l.Message.Key}
	default:
		to = p.prepare(&m, given.Body)
	}
	if m.Stay != "" || !m.Publishes() {
		return m
	}
	if given.Warning != "" {
		m.Warnings = append(m.Warnings, given.Warning)
	}
	to.expires = m.Copy.Expiration != ""
	ask := lookup{Facts: p.facts}
	m.Route = p.route(&ask, to, m.Copy.Headers)
	m.Stay = m.Route.Stay
	if m.Stay == "" && len(ask.open) == 0 {
		p.address(&m)
		m.Stay = p.refusal(&ask, &m)
		m.Backup = m.Backup || m.Route.Unproven
	}
	m.Questions = ask.open
	return m
}

// prepare makes the copy and returns where it is meant to go, or sets the reason to stay.
func (p *Planner) prepare(m *Move, transformed []byte) destination {
	l, o := m.Letter, p.order
	queue := cmp.Or(o.ToQueue, l.Origin)
	onward, released := p.release(l)
	switch {
	case released:
		queue = onward.queue
	case o.ToExchange != "":
		queue = ""
	case queue == "" && l.Failure.Ambiguous != "":
		m.Stay = "the origin is ambiguous (" + l.Failure.Ambiguous + "); name a target with --to-queue"
	case queue == "":
		m.Stay = "no origin is recorded; name a target with --to-queue"
	case queue == o.Source && !o.FromFile:
		m.Stay = "their origin is this very queue; name a target with --to-queue"
	}
	if m.Stay != "" {
		return destination{}
	}

	to := destination{exchange: l.Exchange, key: l.Key, queue: queue, keyIsQueue: l.Failure.KeyIsQueue}
	if released {
		to = onward
	}
	m.Restores = o.FromFile && queue != "" && (queue != l.Origin || queue == l.Queue)
	m.Copy, m.home = l.Message, m.Restores && l.Queue == o.ToQueue
	if transformed != nil {
		m.Copy.Body, m.Backup = transformed, !o.Copies
		m.Changes = append(m.Changes, "transforms the body")
		if m.Backup {
			m.Changes = append(m.Changes, "saves the original to a backup")
		}
	}
	if m.Restores {
		to = destination{key: l.Message.Key, queue: queue}
	} else {
		p.makeCopy(m)
	}
	if o.ToExchange != "" {
		to.exchange, to.key = o.ToExchange, o.Key.Or(opt.Some(to.key)).Value
	}
	if len(to.key) > MaxName { // A key that a framework recorded in a header can be longer than a publish allows.
		m.Stay = fmt.Sprintf("the recorded routing key is longer than %d bytes", MaxName)
	}
	to.deadLetters = !m.Restores && (l.Failure.Framework == "" || l.Reason != "" || l.Failure.RetriesByRejecting)
	return to
}

// makeCopy makes the copy that a consumer will treat as new.
func (p *Planner) makeCopy(m *Move) {
	l, o := m.Letter, p.order
	m.Copy = m.Copy.WithoutHistory()
	if o.Lane && m.Copy.Expiration != "" { // It was the wait in the lane, and the broker too would remove it.
		m.Copy.Expiration, m.Changes = "", append(m.Changes, "removes their expiration")
	}
	if o.Body != nil {
		m.Copy.Body, m.Backup = o.Body, true
		m.Changes = append(m.Changes, "replaces the body; the original goes to a backup")
		if l.DeclaresCompression() {
			m.Copy.ContentEncoding, m.Changes = "", append(m.Changes, "sends the body uncompressed")
		} else { // Nothing would tell its consumer of the difference.
			m.Copy.Body = payload.Compress(l.Compression(), o.Body)
		}
	}
	if !o.Verbatim {
		restored := o.Frameworks.Restore(l.Queue, &m.Copy, l.Failure, o.KeepRetries)
		m.Stay, m.Changes, m.Warnings = restored.Refusal, append(m.Changes, restored.Changes...), restored.Warnings
		m.Backup = m.Backup || restored.Unwrapped && !o.Copies
	}
	if l.Message.FromAMQP10() && !o.FromFile {
		m.Warnings = append(m.Warnings, AMQP10Losses("their headers show AMQP 1.0"))
	}
	m.Copy.Headers[message.RedrivesHeader] = strconv.FormatInt(l.Redrives+1, 10)
	delete(m.Copy.Headers, framework.TargetHeader)
	framework.RemoveCarried(m.Copy.Headers)
	p.addHeaders(m)

	outlook := l.Failure.Outlook(m.Copy, l.DiedAt)
	m.Warnings = append(m.Warnings, outlook.Warnings...)
	for _, risk := range outlook.Risks {
		m.Warnings = append(m.Warnings, o.withBackup(risk))
		m.Backup = m.Backup || !o.Copies
	}
}

// withBackup is the wording of a risk for which the originals are saved. A stream or a file keeps its own.
func (o *Order) withBackup(risk string) string {
	if o.Copies {
		return risk
	}
	return risk + ". The originals go to a backup first"
}

// addHeaders adds the run's id and the headers that were asked for.
func (p *Planner) addHeaders(m *Move) {
	if !m.Restores || p.order.Canary {
		m.Copy.Headers[message.RunHeader] = p.order.Run
	}
	for name, value := range p.order.SetHeaders {
		m.Copy.Headers[name] = value
	}
}

// address gives the copy the exchange, key and headers that its route needs.
func (p *Planner) address(m *Move) {
	r := m.Route
	if p.order.AsIs {
		return
	}
	if m.Restores {
		m.Copy = m.Copy.CopyFor(r.To[0], !r.bcc)
		p.addHeaders(m)
		return
	}
	if l := m.Letter; l.Origin != "" && (len(r.To) != 1 || r.To[0] != l.Origin) {
		f := l.Failure
		f.Origin, f.Exchange, f.Key, f.Reason, f.At = l.Origin, l.Exchange, l.Key, l.Reason, l.DiedAt
		f.Carry(m.Copy.Headers, r.To)
		m.Changes = append(m.Changes, "records where they failed, in x-bolthole-origin headers")
	}
	m.Copy.Exchange, m.Copy.Key = r.exchange, r.key
	if r.bcc {
		m.Copy.AddressTo(r.To[0], false)
	}
	if m.Letter.Failure.NeedsTargetHeader && r.exchange == "" && len(r.To) == 1 {
		m.Copy.Headers[framework.TargetHeader] = r.To[0]
		m.Changes = append(m.Changes, "adds "+framework.TargetHeader)
	}
}

// longestExpiration is ten years, in milliseconds.
const longestExpiration = 315_360_000_000

// refusal says why the broker would refuse the copy, or returns "". Such a refusal closes the channel, which would
// leave every unconfirmed message in doubt.
func (p *Planner) refusal(ask *lookup, m *Move) string {
	if ms, err := strconv.ParseInt(cmp.Or(m.Copy.Expiration, "0"), 10, 64); err != nil || ms < 0 ||
		ms > longestExpiration {
		return "their expiration is not a number of milliseconds, up to ten years"
	}
	if m.Copy.ReplyTo == "amq.rabbitmq.reply-to" {
		return "their reply_to is amq.rabbitmq.reply-to, which only a client that awaits the reply may publish"
	}
	if message.HasNonFinite(m.Copy.Headers) {
		return "a header of theirs holds NaN or an infinity, which RabbitMQ cannot read"
	}
	if user := m.Copy.UserId; user != "" && user != p.order.User {
		switch allowed, known := ask.Users[user]; {
		case !known:
			ask.open = append(ask.open, MayActAs{User: user, Via: m.Route.probe})
		case allowed:
		case p.order.MoveUserID || m.home:
			m.Copy.MoveUserToHeader()
			m.Changes = append(m.Changes, "moves another user's user_id to the header "+message.UserHeader)
		default:
			return fmt.Sprintf("their user_id is %q, and only that user or an impersonator may publish it; "+
				"--move-user-id carries it in a header instead", m.Letter.Shown().Message.UserId)
		}
	}
	if size := len(m.Copy.Body); !ask.Sizes.Settles(size) {
		ask.open = append(ask.open, TakesBody(size))
	}
	return ask.Sizes.Refusal(m.Copy)
}

// AMQP10Losses is the warning for messages that may have come by AMQP 1.0. It begins with the evidence that they did.
func AMQP10Losses(evidence string) string {
	return evidence + ": the copy of a message that came that way loses its subject, to, group-sequence, " +
		"reply-to-group-id, absolute-expiry-time and footer; a numeric id becomes text, and times lose their " +
		"milliseconds"
}
