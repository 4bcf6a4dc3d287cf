package hold

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// renewedLabel, before an id, marks the ack of a message whose copy took its place.
const renewedLabel = "\x00renewed"

// renew publishes a copy of each message to its own queue, which starts the
// delivery count afresh, and acks each original once its copy is confirmed. It
// returns how many were.
func (g *guard) renew(ctx context.Context, held []*Held, ack func(*Held, string)) int {
	p, err := publish.Open(ctx, g.client, publish.Options{})
	if err != nil {
		g.obstacle = err
		return 0
	}
	var cause error // why one was not renewed; set by the publisher's goroutine
	taken := QueueNames(ctx, g.client)
	ids := make([]string, len(held))
	for i, original := range held {
		ids[i] = original.Fingerprint().String()
	}
	g.record = recordRenewal(g.client, g.queue)
	for i := 0; i < len(held) && err == nil; i++ {
		original, id := held[i], ids[i]
		if i%renewalChunk == 0 {
			g.record.announce(ids[i:min(i+renewalChunk, len(ids))])
		}
		c := original.CopyFor(g.queue, taken(original.Key))
		var allowed bool
		if allowed, err = p.MayActAs(ctx, "", g.queue, c.UserId); err != nil {
			break
		} else if !allowed {
			c.MoveUserToHeader()
		}
		g.record.open(id)
		err = p.Send(ctx, c, func(outcome publish.Outcome) {
			switch outcome {
			case publish.Confirmed:
				g.copied++
				ack(original, renewedLabel+id)
			case publish.Rejected, publish.Unroutable:
				cause = errors.New("the queue refused the copy")
				g.record.close([]string{id}, false)
			}
		})
		if err != nil {
			g.record.close([]string{id}, false)
		}
		if errors.Is(err, publish.ErrTooLarge) {
			g.obstacle, err = err, nil
		}
	}
	if err == nil {
		err = p.Flush()
	}
	p.Close()
	g.obstacle = errors.Join(g.obstacle, cause, err)
	return g.copied
}

// QueueNames returns a test for whether the default exchange would deliver a
// routing key somewhere. Where that cannot be learned, the answer is yes.
func QueueNames(ctx context.Context, c *broker.Client) func(key string) bool {
	var names map[string]bool
	listed := false
	return func(key string) bool {
		if !listed {
			listed = true
			if queues, err := mgmt.Of(c).QueueCounts(ctx); err == nil {
				names = make(map[string]bool, len(queues))
				for _, q := range queues {
					names[q.Name] = true
				}
			}
		}
		return names == nil || names[key] || IsReplyAddress(key)
	}
}

// IsReplyAddress reports whether a key names a direct reply-to consumer, which
// the default exchange reaches although no such queue is listed.
func IsReplyAddress(key string) bool { return strings.HasPrefix(key, "amq.rabbitmq.reply-to") }

func (g *guard) openRescueFile() (err error) {
	if g.rescued == nil {
		g.rescued, err = state.CreateBackup("rescued", state.NewID(), g.queue)
	}
	return err
}

// rescue saves messages that are about to go back with too few returns left.
func (g *guard) rescue(r *Released, held []*Held) {
	if len(held) == 0 {
		return
	}
	messages := make([]message.Message, len(held))
	doomed := 0
	for i, h := range held {
		messages[i] = h.Message
		if h.ReturnsLeft.Value < 0 {
			doomed++
		}
	}
	count := human.Plural(len(held), "message")
	if g.obstacle != nil {
		r.warn("could not renew %s in %s: %v", count, g.queue, g.obstacle)
	}
	err := g.openRescueFile()
	if err == nil {
		err = g.rescued.Save(messages)
	}
	if err != nil {
		r.warn("%s in %s may be deleted by the delivery limit, and no rescue file could be written: %v", count, g.queue, err)
		return
	}
	r.Rescued, r.RescueFile = len(held), g.rescued.Path()
	restore := safe.Command(slices.Concat([]string{"bolthole", "import", r.RescueFile, "--to-queue", g.queue}, g.client.CommandFlags())...)
	if doomed > 0 {
		r.warn("this read took %s past the delivery limit of %s, so the broker has removed them; %s saved. To restore all saved:  %s",
			human.Plural(doomed, "message"), g.queue, human.Count(len(held)), restore)
	} else {
		r.warn("saved %s that a delivery limit could delete from %s. If they go missing:  %s", count, g.queue, restore)
	}
}

// finish reports the renewals, once their acks are settled.
func (g *guard) finish(r *Released) {
	g.rescued.Close()
	if r.Renewed = g.copied; g.copied > 0 {
		r.warn("renewed %s in %s (published a copy, then removed the original), so that delivery limit %d does not delete them",
			human.Plural(g.copied, "message"), g.queue, g.limit.Value)
	}
	if r.InDoubt = g.record.finish(g.obstacle); len(r.InDoubt) > 0 {
		r.warn("the renewal was cut short: up to %s may now be in %s twice", human.Plural(len(r.InDoubt), "message"), g.queue)
	}
}
