package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// QueueRequest says which queues are meant. Its zero value means all.
type QueueRequest struct {
	Pattern string // part of a name or, with * or ?, a whole name; case is ignored
	Dead    bool   // only dead-letter queues
	// Polling is for a caller that asks again and again. It saves an AMQP connection
	// each time, and leaves the counts of quorum queues some seconds old.
	Polling bool
}

// Queues lists queues with their counts and rates. Without the management API it
// can count one queue, if the pattern is its whole name.
func Queues(ctx context.Context, c *Client, req QueueRequest) (view.QueueList, error) {
	list := view.QueueList{Queues: []view.Queue{}, SuperStreams: []topology.SuperStream{}, Warnings: []string{}}
	listQueues := recounted(c)
	if req.Polling {
		listQueues = mgmt.Of(c).QueuesNow
	}
	overview, each, err := topology.LoadEach(ctx, c, listQueues)
	list.Time = time.Now().UTC().Truncate(time.Second)
	if errors.Is(err, broker.ErrNoAPI) && req.Pattern != "" && !req.isGlob() && !req.Dead && c.Vhost() != AllVhosts {
		q, warning, err := countWithoutAPI(ctx, c, req.Pattern, err)
		list.Queues, list.Warnings = []view.Queue{q}, []string{warning}
		return list, err
	} else if err != nil {
		return list, err
	}

	matches := req.matcher()
	for _, vhost := range slices.Sorted(maps.Keys(each)) {
		t := each[vhost]
		for _, q := range t.Queues() {
			if matches(q.Name) && (!req.Dead || t.Role(q.Name) == topology.DeadLetterQueue) {
				list.Queues = append(list.Queues, view.QueueOf(t, q))
			}
		}
		if req.Dead {
			list.Warnings = append(list.Warnings, view.RouteWarnings(t)...)
			continue
		}
		for _, s := range t.SuperStreams() {
			if slices.ContainsFunc(s.Partitions, func(p topology.Partition) bool { return matches(p.Stream) }) {
				list.SuperStreams = append(list.SuperStreams, s)
			}
		}
	}
	if len(list.Queues) == 0 && req.Pattern != "" && !req.Polling && c.Vhost() != AllVhosts {
		list.Warnings = append(list.Warnings, mgmt.Of(c).Elsewhere(ctx, req.Pattern, "queue")...)
	}
	if !overview.Statistics {
		list.Warnings = append(list.Warnings, view.StatisticsOff)
	}
	return list, nil
}

func (r QueueRequest) isGlob() bool { return strings.ContainsAny(r.Pattern, "*?") }

func (r QueueRequest) matcher() func(name string) bool {
	expression := regexp.QuoteMeta(strings.ToValidUTF8(r.Pattern, "\uFFFD"))
	if r.isGlob() {
		expression = "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(expression) + "$"
	}
	return regexp.MustCompile("(?is)" + expression).MatchString
}

// recounted lists queues with counts as current as the broker can give them.
func recounted(c *Client) topology.ListQueues {
	return func(ctx context.Context) ([]mgmt.Queue, error) {
		queues, err := mgmt.Of(c).QueuesNow(ctx)
		mgmt.Of(c).Recount(ctx, queues)
		return queues, err
	}
}

// countWithoutAPI learns what AMQP alone tells of a queue, given its whole name.
func countWithoutAPI(
	ctx context.Context, c *Client, name string, noAPI error,
) (q view.Queue, warning string, err error) {
	count, err := Count(ctx, c, name)
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return q, "", fmt.Errorf("vhost %q has no queue named exactly %q, and nothing else can be looked up: %w",
			c.Vhost(), name, noAPI)
	case errors.Is(err, broker.ErrNoAMQP):
		return q, "", noAPI
	case err != nil:
		return q, "", err
	}
	q = view.Queue{Name: name, Vhost: c.Vhost(), Ready: count.Ready, Consumers: count.Consumers}
	return q, fmt.Sprintf("only the ready and consumer counts of %q are known: %v", name, noAPI), nil
}

// Vhosts names the vhosts that the user may see.
func Vhosts(ctx context.Context, c *Client) ([]string, error) { return mgmt.Of(c).Vhosts(ctx) }

// Exchanges names the exchanges.
func Exchanges(ctx context.Context, c *Client) (names []string, err error) {
	exchanges, err := mgmt.Of(c).Exchanges(ctx)
	for _, e := range exchanges {
		names = append(names, e.Name)
	}
	return names, err
}
