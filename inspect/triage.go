package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/triage"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Triage sorts the selected messages in the queues of a scope by cause. It reads as Each
// does, and like it has an answer even with an error, once it has begun to read.
func Triage(ctx context.Context, c *Client, scope Scope, req Request) (*view.Triage, error) {
	resolved, err := scope.Resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	var tally triage.Tally
	began := time.Now()
	pass, err := resolved.Each(ctx, req, func(l *letter.Letter) error {
		tally.Add(l)
		return nil
	})
	if pass == nil {
		return nil, err
	}
	t := &view.Triage{
		Time: began.UTC(), Result: tally.Result(began, pass.Complete && req.Until.IsZero() && len(req.IDs) == 0),
		Complete: pass.Complete, Queues: pass.Queues, Report: pass.Report,
		Warnings: append([]string{}, pass.Warnings...), Effects: append(effect.List{}, pass.Did...),
	}
	for i := range t.Causes {
		cause := &t.Causes[i]
		if req.Filter != nil {
			cause.Filter = within(cause.Filter, req.Filter.String())
		}
		cause.Command = redriveCommand(c, resolved.Scope, req, *cause)
	}
	if err == nil {
		countConsumers(ctx, resolved, t.Causes)
	}
	return t, err
}

// within is the condition that both of two hold. The second is a user's.
func within(ours, theirs string) string {
	both := ours + " && (" + theirs + ")"
	if _, err := letter.NewFilter(both); err != nil { // It ends in a comment.
		return ours + " && (" + theirs + "\n)"
	}
	return both
}

// mostNamed is how many queues a command names before --dead reads better.
const mostNamed = 3

// redriveCommand is the command line that redrives one cause. It keeps the flags that chose which letters to count, and
// not those that only ended the count early. Nor does it ever suggest --force.
func redriveCommand(c *Client, scope Scope, req Request, cause triage.Cause) string {
	var queues, flags []string
	vhost := cause.Queues[0].Vhost
	for _, q := range cause.Queues {
		queues = append(queues, q.Name)
		if q.Vhost != vhost {
			vhost = AllVhosts
		}
	}
	if cause.MoreQueues > 0 {
		queues = slices.Clone(scope.Queues)
		if scope.AllVhosts {
			vhost = AllVhosts
		}
	}
	slices.Sort(queues)
	queues = slices.Compact(queues)
	if scope.Dead && (len(queues) == 0 || len(queues) > mostNamed || vhost == AllVhosts) {
		queues, flags = nil, []string{"--dead"}
	}
	if vhost == AllVhosts {
		flags = append(flags, "-A")
	}
	req.Filter, req.Limit, req.Scan, req.Force = nil, 0, 0, false
	flags = slices.Concat(flags, []string{"--filter", cause.Filter}, req.Flags(), c.InVhost(vhost).CommandFlags())

	words := slices.Concat(queues, flags)
	if slices.ContainsFunc(queues, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = slices.Concat(flags, []string{"--"}, queues)
	}
	return "bolthole redrive " + safe.Command(words...)
}

// mostAsked is how many origins are asked for their consumers, each of which takes a round trip.
const mostAsked = 200

// countConsumers fills in the consumers of the origins. The queues themselves are asked, the largest cause's first,
// since statistics lag just when a service is being restarted. Statistics stand in where a queue does not answer.
func countConsumers(ctx context.Context, resolved *scan.Resolved, causes []triage.Cause) {
	byVhost := map[string]map[string][]*triage.Origin{}
	asked := map[string][]string{}
	room := mostAsked
	for _, cause := range causes {
		for i, o := range cause.Origins {
			if byVhost[o.Vhost] == nil {
				byVhost[o.Vhost] = map[string][]*triage.Origin{}
			}
			if byVhost[o.Vhost][o.Name] == nil && room > 0 {
				asked[o.Vhost] = append(asked[o.Vhost], o.Name)
				room--
			}
			byVhost[o.Vhost][o.Name] = append(byVhost[o.Vhost][o.Name], &cause.Origins[i])
			if t := resolved.Topology(o.Vhost); t != nil {
				listed, _ := t.Queue(o.Name)
				cause.Origins[i].Consumers = listed.Consumers
			}
		}
	}
	for vhost, names := range asked {
		askForConsumers(ctx, resolved.Client(scan.Place{Vhost: vhost}), names, byVhost[vhost])
	}
}

func askForConsumers(ctx context.Context, c *Client, names []string, origins map[string][]*triage.Origin) {
	gauge, err := c.OpenGauge(ctx)
	if err != nil {
		return
	}
	defer gauge.Close()
	for _, name := range names {
		_, consumers, err := gauge.Depth(name)
		missing := errors.Is(err, broker.ErrNotFound)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil || missing:
			for _, o := range origins[name] {
				o.Consumers, o.Missing = opt.Opt[int64]{Value: int64(consumers), Known: !missing}, missing
			}
		case !errors.Is(err, broker.ErrForbidden) && !errors.Is(err, broker.ErrExclusive):
			return // The rest would each be waited for in vain.
		}
	}
}
