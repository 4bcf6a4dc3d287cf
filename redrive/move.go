package redrive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// move is what becomes of one letter.
type move struct {
	letter *letter.Letter
	item   *scan.Item // nil in a plan that holds nothing
	copy   message.Message
	route  *route

	stay              string // why it must stay
	changes, warnings []string
	backup            bool // the original is saved before it leaves
	restores          bool // an import that puts a message back as it was
}

var toBackup = &route{label: "a backup file, which is synced before any is removed"}

func (p *planner) decide(ctx context.Context, l *letter.Letter) (*move, error) {
	m := &move{letter: l}
	queue := cmp.Or(p.req.ToQueue, l.Origin)
	switch {
	case p.req.Drop:
		m.route, m.backup = toBackup, true
		return m, nil
	case p.req.ToExchange != "":
		queue = ""
	case queue == "" && l.Failure.Ambiguous != "":
		m.stay = "the origin is ambiguous (" + l.Failure.Ambiguous + "); name a target with --to-queue"
	case queue == "":
		m.stay = "no origin is recorded; name a target with --to-queue"
	case queue == p.source.Name && p.req.File == nil:
		m.stay = "their origin is this very queue; name a target with --to-queue"
	}
	if m.stay != "" {
		return m, nil
	}

	at := address{exchange: l.Exchange, key: l.Key, queue: queue, keyIsQueue: l.Failure.KeyIsQueue}
	if m.restores = p.req.File != nil && queue != "" && (queue != l.Origin || queue == l.Queue); m.restores {
		at = address{key: l.Message.Key, queue: queue}
	} else if p.refreshCopy(m); m.stay != "" {
		return m, nil
	}
	if p.req.ToExchange != "" {
		if at.exchange = p.req.ToExchange; p.req.hasKey() {
			at.key = p.req.Key
		}
	}
	if len(at.key) > maxName { // a header recorded it, and can hold what a publish cannot
		m.stay = fmt.Sprintf("the recorded routing key is longer than %d bytes", maxName)
		return m, nil
	}
	var err error
	if m.route, err = p.route(ctx, at, m.copy.Headers); err != nil {
		return nil, err
	} else if m.stay = m.route.stay; m.stay != "" {
		return m, nil
	}
	p.address(m)
	p.checkLosses(m)
	return m, p.checkRefusals(ctx, m)
}

// refreshCopy makes the copy that a consumer will treat as new.
func (p *planner) refreshCopy(m *move) {
	l := m.letter
	m.copy = l.Message.WithoutHistory()
	if p.req.Body != nil {
		m.copy.Body, m.backup, m.changes = p.req.Body, true, []string{"replaces the body; the original goes to a backup"}
		if l.Compression() != "" {
			m.copy.ContentEncoding, m.changes = "", append(m.changes, "sends the body uncompressed")
		}
	}
	if !p.req.Verbatim {
		restored := p.source.Parser.Frameworks.Restore(l.Queue, &m.copy, l.Failure, p.req.KeepRetries)
		m.stay, m.changes, m.warnings = restored.Refusal, append(m.changes, restored.Changes...), restored.Warnings
		m.backup = m.backup || restored.Unwrapped && !p.source.Copies()
	}
	m.copy.Headers[message.RedrivesHeader] = strconv.FormatInt(l.Redrives+1, 10)
	p.stamp(m)
}

func (p *planner) stamp(m *move) {
	if !m.restores || p.req.Canary > 0 {
		m.copy.Headers[message.RunHeader] = p.run
	}
	for name, value := range p.req.SetHeaders {
		m.copy.Headers[name] = value
	}
}

func (p *planner) address(m *move) {
	r := m.route
	if m.restores {
		m.copy = m.letter.Message.CopyFor(r.to[0].name, !r.bcc)
		p.stamp(m)
		return
	}
	if m.copy.Exchange, m.copy.Key = r.exchange, r.key; r.bcc {
		m.copy.AddressTo(r.to[0].name, false)
	}
}

// checkRefusals keeps a message back that would make the broker close the channel.
func (p *planner) checkRefusals(ctx context.Context, m *move) error {
	allowed, err := p.probes.mayActAs(ctx, &m.copy, p.client.User())
	switch {
	case err != nil:
		return err
	case allowed:
	case p.req.MoveUserID || m.restores && m.letter.Queue == p.req.ToQueue:
		m.copy.MoveUserToHeader()
		m.changes = append(m.changes, "moves another user's user_id to the header "+message.UserHeader)
	default:
		m.stay = fmt.Sprintf("their user_id is %q, and only that user or an impersonator may publish it; "+
			"--move-user-id carries it in a header instead", m.copy.UserId)
		return nil
	}
	if err = p.probes.fits(ctx, &m.copy); errors.Is(err, publish.ErrTooLarge) {
		m.stay, err = err.Error(), nil
	}
	return err
}
