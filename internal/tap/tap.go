// Package tap shows copies of what flows through an exchange, and changes the way of no message.
package tap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// recheck is how often the tap looks for bindings that have gone, and for copies that were dropped.
const recheck = time.Second

// Request says what to watch. Of the scan's request it uses Filter, Limit and what says how bodies are read.
type Request struct {
	scan.Request
	Exchange string
	Key      string // a topic pattern; "" is every key
	Unrouted bool   // also take what reaches no queue
}

func (r Request) pattern() string { return cmp.Or(r.Key, "#") }

// Tally is what a tap has met.
type Tally struct {
	Seen, Shown int
	Failed      int  // on which the filter failed
	Dropped     bool // some copies never arrived
}

// Tap is a queue that is bound, and takes copies. Close must follow.
type Tap struct {
	Notes []string // what it does not show, or changes

	client     *broker.Client
	req        Request
	topology   *topology.Topology
	parser     letter.Parser
	queue      *queue
	mirrors    []mirror
	deliveries <-chan amqp.Delivery
	dropped    atomic.Bool
}

// Open binds a tap to an exchange of the topology. It declares a queue, so read-only mode refuses it.
func Open(ctx context.Context, c *broker.Client, t *topology.Topology, req Request) (*Tap, error) {
	if err := c.MayChange(); err != nil {
		return nil, err
	}
	parser, err := scan.NewParser(c, req.Request, nil)
	if err != nil {
		return nil, err
	}
	w, err := wire(t, req)
	if err != nil {
		return nil, err
	}
	link, err := c.Dial(ctx, "tap", nil)
	if err != nil {
		return nil, err
	}
	tap := &Tap{Notes: w.notes, client: c, req: req, topology: t, parser: parser, mirrors: w.mirrors}
	if tap.queue, err = declare(link); err == nil {
		tap.deliveries, err = tap.queue.consume(w.mirrors)
	}
	if err != nil {
		link.Hangup()
		return nil, err
	}
	return tap, nil
}

// Close has the broker delete the queue.
func (t *Tap) Close() { t.queue.link.Hangup() }

// Each shows the selected copies, redacted, until the limit is reached, ctx ends or show fails. show may be slow.
// warn is called from another goroutine.
func (t *Tap) Each(ctx context.Context, show func(*letter.Letter) error, warn func(string)) (tally Tally, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		err := t.watch(ctx, warn)
		if stop(err); !errors.Is(err, context.Canceled) {
			t.Close() // show may be stuck, and a tap that is not watched could take another's messages.
		}
	}()
	defer func() {
		stop(nil)
		<-watched
		_ = t.noteDrops(warn) // If the connection has gone, err says so.
		tally.Dropped = t.dropped.Load()
	}()
	wanted := topology.Pattern(t.req.pattern())
	for t.req.Limit == 0 || tally.Shown < t.req.Limit {
		select {
		case <-ctx.Done():
			return tally, context.Cause(ctx)
		case d, open := <-t.deliveries:
			if !open {
				return tally, cmp.Or(context.Cause(ctx), errors.New("the broker has closed the tap"))
			}
			if m := message.FromDelivery(&d); wanted(m.Key) && t.passed(m) {
				if err := t.offer(m, &tally, show); err != nil {
					return tally, err
				}
			}
			_ = d.Ack(false) // If it fails, the deliveries end.
		}
	}
	return tally, nil
}

// passed reports whether a message came through the exchange. Those that lie beyond it carry others too.
func (t *Tap) passed(m message.Message) bool {
	return m.Exchange == t.req.Exchange ||
		slices.ContainsFunc(t.topology.Route(m.Exchange, m.Key, m.Headers).Hops, func(h topology.Hop) bool {
			return h.To == topology.ExchangeNode(t.req.Exchange)
		})
}

func (t *Tap) offer(m message.Message, tally *Tally, show func(*letter.Letter) error) error {
	l := t.parser.Parse("", m)
	l.ID = m.Fingerprint().String()
	tally.Seen++
	matches, err := t.req.Filter.Match(l)
	if err != nil {
		tally.Failed++
	}
	if !matches {
		return nil
	}
	tally.Shown++
	return show(l.Shown())
}

func (t *Tap) watch(ctx context.Context, warn func(string)) error {
	for {
		began := time.Now()
		if err := cmp.Or(t.dropStale(ctx, warn), t.noteDrops(warn)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Canceled
		case <-time.After(max(recheck, 4*time.Since(began))):
		}
	}
}

func (t *Tap) noteDrops(warn func(string)) error {
	some, err := t.queue.dropped()
	if some && !t.dropped.Swap(true) {
		warn("copies were dropped, since they came faster than they were shown; the messages themselves were not")
	}
	return err
}

// dropStale removes the mirrors of bindings that have gone.
func (t *Tap) dropStale(ctx context.Context, warn func(string)) error {
	present := map[string][]mgmt.Binding{}
	var kept, stale []mirror
	for _, m := range t.mirrors {
		if _, listed := present[m.exchange]; !listed && m.of.Source != "" {
			bindings, err := mgmt.Of(t.client).BindingsFrom(ctx, m.exchange)
			if err != nil && !errors.Is(err, broker.ErrNotFound) {
				return fmt.Errorf("the tap has ended, since it cannot follow the bindings: %w", err)
			}
			present[m.exchange] = bindings
		}
		if m.of.Source == "" || slices.ContainsFunc(present[m.exchange], func(b mgmt.Binding) bool {
			return b.Destination == m.of.Destination && reflect.DeepEqual(b, m.of)
		}) {
			kept = append(kept, m)
		} else {
			stale = append(stale, m)
		}
	}
	t.mirrors = kept
	for _, m := range stale {
		if slices.ContainsFunc(kept, func(other mirror) bool {
			return other.exchange == m.exchange && other.key == m.key && reflect.DeepEqual(other.arguments, m.arguments)
		}) {
			continue
		}
		if err := t.queue.unbind(m); err != nil {
			return err
		}
		warn(fmt.Sprintf("the binding from %s to %s has gone; for a moment the tap alone took its messages",
			m.exchange, m.of.Destination))
	}
	if len(kept) == 0 {
		return errors.New("the tap has ended, since every binding that it followed has gone")
	}
	return nil
}
