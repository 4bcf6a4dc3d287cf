package hold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// spareReturns is how many returns a read leaves each message, for the reads
// that cannot be guarded: a crash, a cut connection, another tool.
const spareReturns = 5

// guard keeps a read from using up a delivery limit. A Hold on a queue that
// is known to have none has no guard.
type guard struct {
	client    *broker.Client
	queue     string
	limit     broker.Opt[int64]
	renewable bool
	rescued   *state.Backup

	incomplete bool // some held messages' bodies were let go
	copied     int  // renewals that are confirmed
	record     *renewalRecord
	obstacle   error
}

// newGuard refuses a read that could not be made safe, unless it is forced.
func newGuard(ctx context.Context, c *broker.Client, q mgmt.Queue, s mgmt.Settings, version broker.Version, force bool) (*guard, error) {
	known := q.Type != "" && s.DeliveryLimitKnown
	if known && !s.DeliveryLimit.Set() {
		return nil, nil
	}
	g := &guard{client: c, queue: q.Name, limit: broker.Opt[int64]{Value: s.DeliveryLimit.Value, Known: known}}
	var danger string
	switch {
	case q.Type == "":
		danger = "without the management API its type and delivery limit are unknown, and reads could delete a quorum queue's messages"
	case !known:
		danger = "it is a quorum queue whose policies the broker does not show this user, so its delivery limit is unknown, and reads could delete its messages"
	default:
		obstacle, err := renewalObstacle(ctx, c, q.Name)
		if err != nil {
			return nil, err
		}
		if g.renewable = obstacle == ""; !g.renewable {
			danger = fmt.Sprintf("it is a quorum queue with delivery limit %d, and %s, so repeated reads would delete its messages", g.limit.Value, obstacle)
		} else if g.limit.Value <= 0 {
			danger = fmt.Sprintf("it is a quorum queue with delivery limit %d, so a read that is cut short deletes its messages", g.limit.Value)
		} else if g.limit.Value == 1 && len(q.Members) > 1 {
			// One return is not enough to spare: messages still on their way to us can be neither renewed nor rescued.
			danger = "it is a replicated quorum queue with delivery limit 1, so a node that dies during the read can delete its messages"
		}
	}
	if danger == "" {
		return g, nil
	}
	refusal := problem.New(problem.Refused, "cannot read %s safely: %s", q.Name, danger)
	if !force {
		if refusal = refusal.Then("%s", liftLimit(c, q, s, version)); q.Type == "" {
			refusal = refusal.Then("If it is a stream, which reading cannot harm: add --from first")
		}
		return nil, refusal.Then("Or read anyway, keeping endangered messages in a rescue file: add --force")
	}
	if err := g.openRescueFile(); err != nil {
		return nil, refusal.Then("--force needs a rescue file, but %v", err)
	}
	return g, nil
}

// renewalObstacle says why copies could not be published to the queue, if they could not.
func renewalObstacle(ctx context.Context, c *broker.Client, queue string) (string, error) {
	if c.MayChange() != nil {
		return "read-only mode forbids renewing them", nil
	}
	p, err := publish.Open(ctx, c, publish.Options{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	switch err := p.Try(ctx, message.Message{Key: queue}); {
	case errors.Is(err, broker.ErrForbidden):
		return fmt.Sprintf("user %q may not publish to renew them", c.User()), nil
	case errors.Is(err, publish.ErrBlocked):
		return "a resource alarm blocks renewing them", nil
	default:
		return "", err
	}
}

// liftLimit says how to make the queue safe to read. Only one policy applies
// to a queue, so a new one repeats what the present one sets.
func liftLimit(c *broker.Client, q mgmt.Queue, s mgmt.Settings, version broker.Version) string {
	switch source := s.DeliveryLimit.Source; {
	case q.Type == "":
		return c.WhyNoAPI()
	case !s.DeliveryLimitKnown:
		return "Use a user with the policymaker tag, who is shown the policies."
	case source == mgmt.FromArgument:
		return "The limit is the queue's argument x-delivery-limit; only declaring the queue anew removes it."
	case source == mgmt.FromOperatorPolicy || source == mgmt.FromEitherPolicy:
		return fmt.Sprintf("The limit comes from the queue's %s; take delivery-limit out of it.", source)
	}
	definition := q.Policies.Own
	if definition == nil {
		definition = q.Policies.Effective
	}
	lifted := amqp.Table{}
	maps.Copy(lifted, definition)
	if lifted["delivery-limit"] = -1; !version.AtLeast(4, 0) { // there -1 is a limit that every return exceeds
		delete(lifted, "delivery-limit")
		if len(lifted) == 0 {
			lifted["dead-letter-strategy"] = "at-most-once" // the default; a policy cannot be empty
		}
	}
	doc, _ := json.Marshal(lifted)
	return "Lift the limit:  " + safe.Command(slices.Concat(
		[]string{"rabbitmqctl", "set_policy", "-p", c.Vhost(), "--priority", "1000", "--apply-to", "queues"},
		[]string{"--", "unlimited-" + q.Name, "^" + regexp.QuoteMeta(q.Name) + "$", string(doc)})...)
}

// returnsLeft is how many more returns a message survives, once this read has returned it.
func (g *guard) returnsLeft(d *amqp.Delivery) broker.Opt[int64] {
	if g == nil || !g.limit.Known {
		return broker.Opt[int64]{}
	}
	var earlier int64
	if d.Redelivered { // else the header is the publisher's, left over from another queue
		earlier, _ = message.Int(d.Headers["x-delivery-count"])
	}
	return broker.Some(g.limit.Value - earlier - 1)
}

func (g *guard) endangered(held *Held) bool {
	return !held.ReturnsLeft.Known || held.ReturnsLeft.Value < max(0, min(spareReturns, g.limit.Value))
}
