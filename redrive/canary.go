package redrive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bolthole-dev/bolthole/internal/broker/hold"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/effect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

const defaultCanaryWait = 10 * time.Second

func (r Request) canaryWait() time.Duration { return cmp.Or(r.CanaryWait, defaultCanaryWait) }

// watchCanary lets the run go on only if consumers have taken the first
// messages, and none has turned up in a dead-letter queue by the end of the wait.
func (r *run) watchCanary(ctx context.Context) error {
	if err := r.pause(); err != nil {
		return err
	}
	ahead := map[*target]int64{} // how many more messages each target must deliver, the canaries included
	for _, t := range r.targets {
		if t.used() && !t.Stream() {
			if err := r.recount(ctx, t); err != nil {
				return err
			}
			ahead[t] = t.Count.Ready.Value
		}
	}
	depths := r.canaryDeadLetterQueues()
	began, wait := time.Now(), r.req.canaryWait()
	for search, over := time.Second/4, false; !over; {
		r.wait("watching the canary for %s more", human.Duration(max(wait-time.Since(began), time.Second)))
		if err := r.sleep(ctx, recountEvery); err != nil {
			return err
		}
		for t := range ahead {
			before := t.Count.Ready.Value
			if err := r.recount(ctx, t); err != nil {
				return err
			}
			ahead[t] -= max(before-t.Count.Ready.Value, 0)
			if ahead[t] <= 0 || t.Count.Ready.Value == 0 {
				delete(ahead, t)
			}
		}
		over = time.Since(began) >= wait
		if over || time.Since(began) >= search {
			search = 2 * time.Since(began) // Searches grow rarer, since each counts against a delivery limit.
			if err := r.searchCanary(ctx, depths); err != nil {
				return err
			}
		}
	}
	for t := range ahead {
		return problem.New(problem.Partial, "the canary was not consumed from %s within %s, so the rest were not sent",
			t, human.Duration(wait)).
			Then("Start its consumers, or allow more time with --canary-wait.")
	}
	r.canaryPassed = true
	return nil
}

// canaryDeadLetterQueues returns the queues where a failed canary would arrive. Each has the depth at which no canary
// can be in it, so that it need not be read.
func (r *run) canaryDeadLetterQueues() map[string]int {
	depths := map[string]int{}
	for _, t := range r.targets {
		if t.used() && r.facts.Topology != nil {
			for _, name := range r.facts.Topology.DeadLetterRoute(t.Name).Queues {
				if q, _ := r.facts.Topology.Queue(name); q.Type != mgmt.Stream {
					depths[name] = 0
				}
			}
		}
	}
	if !r.source.Copies() {
		_, moved := r.done()
		depths[r.source.Name] = r.reader.Depth() - moved
	}
	maps.DeleteFunc(depths, func(name string, _ int) bool { return r.targets[name] != nil && r.targets[name].used() })
	return depths
}

// searchCanary reads each queue whose depth has changed, looking for this run's copies.
func (r *run) searchCanary(ctx context.Context, depths map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(depths)) {
		depth, _, err := r.gauge.Depth(name)
		if err == nil && depth == depths[name] {
			continue
		}
		var failed []*scan.Item
		depths[name] = depth
		if err == nil {
			failed, err = r.copiesIn(ctx, name)
		}
		if len(failed) > 0 {
			why := cmp.Or(failed[0].ErrorText(), string(failed[0].Reason), "no reason is recorded")
			return problem.New(problem.Partial,
				"the canary failed again: %s of %s came back to %s (%.200s), so the rest were not sent",
				human.Count(len(failed)), human.Count(r.sent), name, why).
				Then("See them: %s", r.suggest("peek", name, "--filter",
					fmt.Sprintf("headers[%q] == %q", message.RunHeader, r.start.Run)))
		} else if err != nil {
			return fmt.Errorf("cannot tell whether the canary failed again, so the rest were not sent: %w", err)
		}
	}
	return nil
}

func (r *run) copiesIn(ctx context.Context, queue string) (found []*scan.Item, err error) {
	req := scan.Request{
		Queue: queue, Force: r.req.Force, Conventions: r.req.Conventions,
		Scan: max(r.req.Scan, hold.DefaultMaxHeld), ScanBytes: max(r.req.ScanBytes, hold.DefaultMaxBytes),
	}
	source, err := scan.OpenQueue(ctx, r.client, req)
	if err != nil {
		return nil, err
	}
	reader, err := source.Read(ctx, req, scan.Options{})
	if err != nil {
		effects, cause := effect.Split(err)
		r.effects = append(r.effects, effects...)
		return nil, cause
	}
	err = reader.Each(ctx, func(item *scan.Item) bool {
		if item.SentBy(r.start.Run) {
			found = append(found, item)
		}
		return true
	})
	report := reader.Report()
	r.effects = append(r.effects, report.Did...)
	if err == nil && report.Cut {
		err = fmt.Errorf("%s has grown, and its end is past the scan bound", queue)
	}
	return found, err
}
